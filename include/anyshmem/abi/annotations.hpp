// Where a function can run, for compilers with and without a device side, and what is exported.
#pragma once

/// Marks what the shared library exports; everything else in it is hidden.
#define ANYSHMEM_EXPORT __attribute__((visibility("default")))

#if defined(__CUDACC__) || defined(__HIP__)
#define ANYSHMEM_BOTH __attribute__((host)) __attribute__((device))
#define ANYSHMEM_DEVICE __attribute__((device))
#else
#define ANYSHMEM_BOTH
#define ANYSHMEM_DEVICE
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define ANYSHMEM_INLINE ANYSHMEM_BOTH inline __attribute__((always_inline))
#define ANYSHMEM_DEVICE_INLINE ANYSHMEM_DEVICE inline __attribute__((always_inline))
#define ANYSHMEM_UNROLL _Pragma("unroll")
#define ANYSHMEM_NO_UNROLL _Pragma("unroll 1")
#else
#define ANYSHMEM_INLINE ANYSHMEM_BOTH inline
#define ANYSHMEM_DEVICE_INLINE ANYSHMEM_DEVICE inline
#define ANYSHMEM_UNROLL
#define ANYSHMEM_NO_UNROLL
#endif

// nvcc compiles a relocatable function before its callers are known, and no kernel can call one
// that has more registers than itself. The tightest launch bounds leave a thread 32.
#if defined(__CUDA_ARCH__) && defined(__CUDACC_RDC__) && defined(__local_maxnreg__)
#define ANYSHMEM_RELOCATABLE 1
#define ANYSHMEM_OUTLINE ANYSHMEM_BOTH inline __attribute__((noinline)) __local_maxnreg__(32)
#define ANYSHMEM_BULKY ANYSHMEM_OUTLINE
#define ANYSHMEM_SIDE_PATH ANYSHMEM_INLINE
#else
#define ANYSHMEM_RELOCATABLE 0
/// For slow paths: one copy per translation unit, away from the caller's registers.
#define ANYSHMEM_OUTLINE ANYSHMEM_BOTH inline __attribute__((noinline))
/// For fast paths that would take a relocatable caller past those 32.
#define ANYSHMEM_BULKY ANYSHMEM_INLINE
/// For the less usual paths of those. A call keeps them from the usual one's registers, but with
/// only 32 of its own it would spend a microsecond on saving and spilling.
#define ANYSHMEM_SIDE_PATH ANYSHMEM_OUTLINE
#endif
