// Launches whose work-groups are all resident, so that they may wait for each other and for peers.
// This runs in the program, since only its own GPU runtime knows its kernels.
#pragma once

#include <hip/hip_runtime.h>

#include <anyshmem/detail/typed/streams.hpp>
#include <cstdio>

namespace anyshmem::detail::host {

/// Gives the most work-groups that fit beside those of the other PEs on this GPU. Returns 0, or 1.
static inline int largest_grid(Call call, const void* kernel, dim3 block, std::size_t shared_bytes,
                               int* groups) {
  if (groups == nullptr) return refuse(call, "the pointer for the result is null");
  const int multiprocessors = own_multiprocessors(call);
  if (multiprocessors == 0) return 1;
  const hipError_t error = hipOccupancyMaxActiveBlocksPerMultiprocessor(
      groups, kernel, int(block.x * block.y * block.z), shared_bytes);
  if (error != hipSuccess) return refuse(call, hipGetErrorString(error));
  *groups *= multiprocessors;
  return 0;
}

/// Calls `launch(grid)`, which makes a cooperative launch. A grid of all zeros stands for the
/// largest. Returns 0, or 1.
template <class Launch>
static inline int launch_resident(Call call, const void* kernel, dim3 grid, dim3 block,
                                  std::size_t shared_bytes, Launch launch) {
  int most = 0;
  if ((grid.x | grid.y | grid.z) == 0) {
    if (largest_grid(call, kernel, block, shared_bytes, &most) != 0) return 1;
    grid = dim3(most > 0 ? most : 1);
  } else if (own_multiprocessors(call) == 0) {  // It binds the GPU, if init has not.
    return 1;
  }
  const hipError_t error = launch(grid);
  if (error == hipSuccess) return 0;
  static_cast<void>(hipGetLastError());  // The result reports it, so the program must not find it.
  char why[256];
  const int length =
      std::snprintf(why, sizeof why, "cannot launch %u x %u x %u work-groups of %u threads: %.100s",
                    grid.x, grid.y, grid.z, block.x * block.y * block.z, hipGetErrorString(error));
  if (error == hipErrorCooperativeLaunchTooLarge &&
      largest_grid(call, kernel, block, shared_bytes, &most) == 0) {
    static_cast<void>(std::snprintf(why + length, sizeof why - length, "; %d fit", most));
  }
  return refuse(call, why);
}

static inline int launch_collectively(Call call, const void* kernel, dim3 grid, dim3 block,
                                      void** arguments, std::size_t shared_bytes,
                                      hipStream_t stream) {
  return launch_resident(call, kernel, grid, block, shared_bytes, [&](dim3 groups) {
    return hipLaunchCooperativeKernel(kernel, groups, block, arguments, shared_bytes, stream);
  });
}

}  // namespace anyshmem::detail::host
