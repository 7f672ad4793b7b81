#pragma once

#include <gtest/gtest.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

#include <atomic>
#include <memory>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(call, hipSuccess)

/// A check inside a kernel, far cheaper to compile than GoogleTest's.
#define VERIFY(condition) emulator_test::verify(condition, #condition, __FILE__, __LINE__)

namespace emulator_test {

namespace cpu = anyshmem::detail::cpu;
namespace cg = cooperative_groups;

inline void verify(bool holds, const char* condition, const char* file, int line) {
  static std::atomic<int> reports = 0;
  if (!holds && reports++ < 20) ADD_FAILURE_AT(file, line) << condition;
}

template <class Body>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its arguments by value.
__global__ void run_body(Body body, int* finished) {
  body();
  atomicAdd(finished, 1);
}

/// Runs `body` on every thread of a grid, and checks that each came to its end.
template <class Body>
void run(dim3 grid, dim3 block, Body body) {
  int finished = 0;
  run_body<<<grid, block>>>(body, &finished);
  VERIFY(hipDeviceSynchronize() == hipSuccess);
  VERIFY(finished == static_cast<int>(grid.x * grid.y * grid.z * block.x * block.y * block.z));
}

inline __global__ void store(int* dest, int value) { atomicExch(dest, value); }

inline __global__ void await(int* flag, int value) {
  while (atomicAdd(flag, 0) != value) cpu::pause();
}

inline int load(int* source) { return atomicAdd(source, 0); }

class Stream {
 public:
  explicit Stream(unsigned flags = hipStreamDefault) {
    VERIFY(hipStreamCreateWithFlags(&handle_, flags) == hipSuccess);
  }
  Stream(const Stream&) = delete;
  ~Stream() { VERIFY(hipStreamDestroy(handle_) == hipSuccess); }
  operator hipStream_t() const { return handle_; }

 private:
  hipStream_t handle_ = nullptr;
};

class Event {
 public:
  Event() { VERIFY(hipEventCreate(&handle_) == hipSuccess); }
  Event(const Event&) = delete;
  ~Event() { VERIFY(hipEventDestroy(handle_) == hipSuccess); }
  operator hipEvent_t() const { return handle_; }

 private:
  hipEvent_t handle_ = nullptr;
};

}  // namespace emulator_test
