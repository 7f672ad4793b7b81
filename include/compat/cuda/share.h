// A process's share of a GPU under MPS.
//
// MPS confines a process to a percentage of the multiprocessors, but those of two processes overlap
// even where the percentages add up to 100, and cooperative grids that fill them never run side by
// side. A program that launches cooperatively sizes its grids by the count that it is told. So it
// is told its share, and the limit that anyshmem-run has set is lifted before CUDA reads it.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "driver.h"
#include "names.h"

namespace anyshmem::detail::cuda {

inline constexpr const char* kMpsLimit = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";
/// The same percentage, if it is the launcher's choice and not the user's.
inline constexpr const char* kLaunchersShare = "ANYSHMEM_MPS_SHARE";

/// Initialized before main in a program that instantiates it.
template <class Kernel>
inline const bool kLimitIsLifted = std::getenv(kLaunchersShare) != nullptr&& unsetenv(kMpsLimit) ==
                                   0;

/// Lowers a count of the device's multiprocessors to this process's share.
inline void limit_to_share(int device, int* multiprocessors) {
  if (std::getenv(kMpsLimit) == nullptr) {
    const char* share = std::getenv(kLaunchersShare);
    // In pairs, as MPS counts them.
    if (share != nullptr) {
      *multiprocessors =
          std::max(*multiprocessors * int(std::strtol(share, nullptr, 10)) / 200, 1) * 2;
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

}  // namespace anyshmem::detail::cuda

template <class Kernel>
static hipError_t hipLaunchCooperativeKernel(Kernel* kernel, dim3 groups, dim3 threads,
                                             void** arguments, std::size_t shared_bytes = 0,
                                             hipStream_t stream = nullptr) {
  static_cast<void>(&anyshmem::detail::cuda::kLimitIsLifted<Kernel>);
  return cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(kernel), groups, threads,
                                     arguments, shared_bytes, stream);
}
