// What CUDA's kernels use and AMD's HIP lacks. The cpu device has all of it already.
#pragma once

#include <hip/hip_runtime.h>

namespace anyshmem::detail::as_cuda {

/// A 32-bit mask of all ones means the whole wave at either width.
__device__ inline unsigned long long lanes_of(unsigned mask) {
  return mask == ~0U ? __ballot(1) : mask;
}

}  // namespace anyshmem::detail::as_cuda

// AMD's forms refuse a mask of 32 bits. A wave runs in lockstep, so a shuffle needs none.
#define ANYSHMEM_SHUFFLE(name, Mask, Lane)                                                   \
  template <class T>                                                                         \
  __device__ inline T name##_sync(Mask /*mask*/, T value, Lane lane, int width = warpSize) { \
    return name(value, lane, width);                                                         \
  }
#define ANYSHMEM_WITH_MASK(Mask)                                                                   \
  ANYSHMEM_SHUFFLE(__shfl, Mask, int)                                                              \
  ANYSHMEM_SHUFFLE(__shfl_up, Mask, unsigned)                                                      \
  ANYSHMEM_SHUFFLE(__shfl_down, Mask, unsigned)                                                    \
  ANYSHMEM_SHUFFLE(__shfl_xor, Mask, int)                                                          \
  __device__ inline unsigned long long __ballot_sync(Mask mask, int vote) {                        \
    return __ballot(vote) & anyshmem::detail::as_cuda::lanes_of(mask);                             \
  }                                                                                                \
  __device__ inline int __any_sync(Mask mask, int vote) { return __ballot_sync(mask, vote) != 0; } \
  __device__ inline int __all_sync(Mask mask, int vote) {                                          \
    return __ballot_sync(mask, !vote) == 0;                                                        \
  }                                                                                                \
  __device__ inline void __syncwarp(Mask /*mask*/) {                                               \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");                                         \
    __builtin_amdgcn_wave_barrier();                                                               \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");                                         \
  }
ANYSHMEM_WITH_MASK(unsigned)
ANYSHMEM_WITH_MASK(int)
#undef ANYSHMEM_WITH_MASK
#undef ANYSHMEM_SHUFFLE

// These are templates so that they yield to those of a HIP that has its own.
template <class = void>
__device__ inline void __syncwarp() {
  __syncwarp(~0U);
}

template <class = void>
__device__ inline unsigned long long __activemask() {
  return __ballot(1);
}

/// CUDA promises only a sleep of no more than twice the time. A step is 64 clock cycles.
template <class = void>
__device__ inline void __nanosleep(unsigned nanoseconds) {
  for (unsigned steps = nanoseconds / 64; steps > 0; --steps) __builtin_amdgcn_s_sleep(1);
}

template <class = void>
[[noreturn]] __device__ inline void __trap() {
  __builtin_trap();
}
