// HIP's keywords. Under ANYSHMEM_REWRITING some become markers, which the rewriter then removes.
#pragma once

#ifdef ANYSHMEM_REWRITING
#define __global__ __anyshmem_global__
#define __device__ __anyshmem_device__
#define __shared__ __anyshmem_shared__
#else
#define __global__
#define __device__
#define __noinline__
// A work-group has an OS thread to itself for as long as it runs.
#define __shared__ thread_local
#endif

#define __host__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
