// HIP's kernel language on CUDA. Most of it is the same; these are the names that CUDA lacks.
#pragma once

#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "arithmetic.h"
#include "hip_runtime_api.h"

#define HIP_SYMBOL(symbol) symbol
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

#ifdef __CUDACC__

#include "abort.h"
#include "amd_builtins.h"
#include "atomics.h"

#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#endif

// The second macro sees the kernel's name after HIP_KERNEL_NAME has set its commas free.
#define hipLaunchKernelGGL(kernel, ...) ANYSHMEM_LAUNCH((kernel), __VA_ARGS__)
#define ANYSHMEM_LAUNCH(kernel, grid, block, shared_bytes, stream, ...) \
  kernel<<<grid, block, shared_bytes, stream>>>(__VA_ARGS__)

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

/// Nanoseconds, as hipDeviceAttributeWallClockRate says.
__device__ inline long long wall_clock64() {
  long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__device__ inline unsigned __lane_id() {
  unsigned lane = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

// CUDA still declares the names without a mask but no longer implements them, so they are renamed.
//
// A shuffle waits for every lane that has not ended: NVIDIA's lanes do not run in lockstep, and the
// lane to be read might not have arrived. A vote counts the lanes that are in the branch with the
// caller, as on AMD.
#define ANYSHMEM_SHUFFLE(name, Lane)                                          \
  template <class T>                                                          \
  __device__ inline auto anyshmem##name(T value, Lane lane, int width = 32) { \
    return _##name##_sync(0xffffffffU, value, lane, width);                   \
  }
ANYSHMEM_SHUFFLE(_shfl, int)
ANYSHMEM_SHUFFLE(_shfl_up, unsigned)
ANYSHMEM_SHUFFLE(_shfl_down, unsigned)
ANYSHMEM_SHUFFLE(_shfl_xor, int)
#undef ANYSHMEM_SHUFFLE
#define __shfl anyshmem_shfl
#define __shfl_up anyshmem_shfl_up
#define __shfl_down anyshmem_shfl_down
#define __shfl_xor anyshmem_shfl_xor

__device__ inline unsigned long long anyshmem_ballot(int vote) {
  return __ballot_sync(__activemask(), vote);
}
__device__ inline int anyshmem_any(int vote) { return __any_sync(__activemask(), vote); }
__device__ inline int anyshmem_all(int vote) { return __all_sync(__activemask(), vote); }
#define __ballot anyshmem_ballot
#define __any anyshmem_any
#define __all anyshmem_all

template <class T>
__device__ inline unsigned long long __match_any(T value) {
  return __match_any_sync(__activemask(), value);
}

#endif  // __CUDACC__
