// Runs a test's body, a struct with a call operator that takes a Verifier, in a kernel or on the
// host.
#pragma once

#include <gtest/gtest.h>

#include <type_traits>

#include "support/memory.hpp"
#include "support/stream.hpp"

namespace anyshmem::test {

/// An expectation that a kernel can state. It keeps the line of the first one that failed.
struct Verifier {
  int* failed_line;

  __host__ __device__ void operator()(bool holds, int line = __builtin_LINE()) const {
    if (!holds && *failed_line == 0) *failed_line = line;
  }
};

template <typename Body>
__global__ void run_body(Body body, Verifier verify) {
  body(verify);
}

/// A kernel that runs beside the host until it is finished.
class Kernel {
 public:
  template <typename Body>
  Kernel(const Body& body, dim3 groups, dim3 threads) {
    hipLaunchKernelGGL(run_body<Body>, groups, threads, 0, stream_.get(), body,
                       Verifier{failed_line_.at()});
    check(hipGetLastError());
  }

  [[nodiscard]] hipStream_t stream() const { return stream_.get(); }

  void finish() const {
    stream_.synchronize();
    EXPECT_EQ(*failed_line_.at(), 0) << "is the line that failed in the kernel";
  }

 private:
  Array<int> failed_line_{1, Memory::kPinned};
  Stream stream_;
};

template <typename Body>
void run_in_kernel(const Body& body, dim3 groups = 1, dim3 threads = 1) {
  Kernel(body, groups, threads).finish();
}

template <typename Body>
void run_on_host(const Body& body) {
  int failed_line = 0;
  body(Verifier{&failed_line});
  EXPECT_EQ(failed_line, 0) << "is the line that failed on the host";
}

/// Runs the body on the host, and then in one thread of a kernel.
template <typename Body>
void run_on_each_side(const Body& body) {
  run_on_host(body);
  rocshmem_barrier_all();
  run_in_kernel(body);
  rocshmem_barrier_all();
}

/// How many work-groups of the body fit in this PE's share of the device.
template <typename Body>
int resident_groups(int threads) {
  int per_unit = 0;
  check(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, run_body<Body>, threads, 0));
  return per_unit * device_attribute(hipDeviceAttributeMultiprocessorCount);
}

__device__ inline int thread_in_group() {
  return static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
}
__device__ inline std::size_t thread_in_grid() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ inline std::size_t threads_in_grid() { return std::size_t{gridDim.x} * blockDim.x; }

}  // namespace anyshmem::test
