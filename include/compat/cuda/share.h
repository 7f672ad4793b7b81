// A process's share of a GPU under MPS.
//
// MPS confines a process to a percentage of the multiprocessors, but those of two processes overlap
// even where the percentages add up to 100, and cooperative grids that fill them never run side by
// side. A program that launches cooperatively sizes its grids by the count that it is told. So it
// is told its share, and the limit that anyshmem-run has set is lifted before CUDA reads it.
#pragma once

#include <cstdlib>

#include "driver.h"
#include "names.h"

namespace anyshmem::detail::cuda {

inline constexpr const char* kMpsLimit = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";
/// The same percentage, if it is the launcher's choice and not the user's.
inline constexpr const char* kLaunchersShare = "ANYSHMEM_MPS_SHARE";

extern "C" __attribute__((visibility("hidden"))) inline void anyshmem_lift_mps_limit() {
  if (std::getenv(kLaunchersShare) != nullptr) unsetenv(kMpsLimit);  // The name is valid.
}

/// The limit is lifted before main in a program whose code holds a call of this. A variable's
/// initializer would also run where the call stands in an inline function that nothing uses.
inline void lift_limit_before_main() {
  asm(".pushsection .init_array, \"aw\"\n.balign 8\n.quad anyshmem_lift_mps_limit\n.popsection"
      :
      : "r"(anyshmem_lift_mps_limit));
}

/// Lowers a count of the device's multiprocessors to this process's share.
inline void limit_to_share(int device, int* multiprocessors) {
  if (std::getenv(kMpsLimit) == nullptr) {
    const char* share = std::getenv(kLaunchersShare);
    // In pairs, as MPS counts them.
    if (share != nullptr) {
      // No std::max, since <algorithm> would add 0.1 s to the compile time of every file.
      const int pairs = *multiprocessors * int(std::strtol(share, nullptr, 10)) / 200;
      *multiprocessors = pairs > 1 ? pairs * 2 : 2;
    }
    return;
  }
  int current = -1;
  if (cudaGetDevice(&current) != cudaSuccess || current != device) return;
  constexpr int kSmCount = 0;  // CU_EXEC_AFFINITY_TYPE_SM_COUNT
  struct {
    int type;
    int count;
  } affinity = {};
  if (call_driver("cuCtxGetExecAffinity", &affinity, kSmCount) == cudaSuccess &&
      affinity.count > 0 && affinity.count < *multiprocessors) {
    *multiprocessors = affinity.count;
  }
}

/// Whether a cooperative grid needs more than the launcher's share. With the limit lifted, CUDA
/// would take it, and it would wait for ever for another PE's. Errors are left for the launch to
/// report.
inline bool exceeds_share(const void* kernel, dim3 groups, dim3 threads, std::size_t shared_bytes) {
  if (std::getenv(kLaunchersShare) == nullptr) return false;
  int device = 0;
  int multiprocessors = 0;
  int each = 0;
  if (cudaGetDevice(&device) != cudaSuccess ||
      cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device) !=
          cudaSuccess ||
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(
          &each, kernel, int(threads.x * threads.y * threads.z), shared_bytes) != cudaSuccess) {
    return false;
  }
  limit_to_share(device, &multiprocessors);
  return std::size_t{groups.x} * groups.y * groups.z > std::size_t(each) * multiprocessors;
}

}  // namespace anyshmem::detail::cuda

template <class Kernel>
static inline hipError_t hipLaunchCooperativeKernel(Kernel* kernel, dim3 groups, dim3 threads,
                                                    void** arguments, std::size_t shared_bytes = 0,
                                                    hipStream_t stream = nullptr) {
  anyshmem::detail::cuda::lift_limit_before_main();
  const auto* function = reinterpret_cast<const void*>(kernel);
  if (anyshmem::detail::cuda::exceeds_share(function, groups, threads, shared_bytes)) {
    // No GPU holds these, so CUDA refuses, and keeps the error as its last.
    groups = dim3(1U << 20);
  }
  return cudaLaunchCooperativeKernel(function, groups, threads, arguments, shared_bytes, stream);
}
