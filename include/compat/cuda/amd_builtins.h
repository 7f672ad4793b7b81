// The builtins that clang has for AMD GPUs, on CUDA.
#pragma once

#include <type_traits>

#include "atomics.h"

namespace anyshmem::detail::cuda {

/// The scope that LLVM names so. The first letter decides, and the system's name is empty.
__device__ __forceinline__ int scope_named(const char* name) {
  switch (name[0]) {
    case 's': return __HIP_MEMORY_SCOPE_SINGLETHREAD;
    case 'w': return __HIP_MEMORY_SCOPE_WORKGROUP;  // Or "wavefront".
    case 'a':
    case 'c': return __HIP_MEMORY_SCOPE_AGENT;  // Or "cluster".
    default: return __HIP_MEMORY_SCOPE_SYSTEM;
  }
}

/// The widest type of CUDA's cached loads and stores that the alignment of T allows.
template <class T>
using PieceOf = std::conditional_t<alignof(T) >= 16, uint4, WordOf<char[alignof(T)]>>;

/// On AMD GPUs such a load bypasses the first cache, and programs read their peers' data with it.
template <class T, class Value = std::remove_cv_t<T>>
__host__ __device__ __forceinline__ Value nontemporal_load(T* address) {
#ifdef __CUDA_ARCH__
  const auto* from = reinterpret_cast<const PieceOf<Value>*>(const_cast<const Value*>(address));
  if (__isGlobal(from)) {
    struct {
      PieceOf<Value> at[sizeof(Value) / sizeof(*from)];
    } pieces;
    asm volatile("" ::: "memory");  // __ldcg does not tell the compiler that it reads memory.
    for (auto& piece : pieces.at) piece = __ldcg(from++);
    asm volatile("" ::: "memory");
    return bit_cast<Value>(pieces);
  }
#endif
  return *address;
}

template <class T, class Value = std::remove_cv_t<T>>
__host__ __device__ __forceinline__ void nontemporal_store(Operand<std::remove_cv_t<T>> value,
                                                           T* address) {
#ifdef __CUDA_ARCH__
  auto* to = reinterpret_cast<PieceOf<Value>*>(const_cast<Value*>(address));
  if (__isGlobal(to)) {
    struct Pieces {
      PieceOf<Value> at[sizeof(Value) / sizeof(*to)];
    };
    const auto pieces = bit_cast<Pieces>(value);
    for (const auto& piece : pieces.at) __stcs(to++, piece);
    return;
  }
#endif
  *address = value;
}

template <class... AddressSpaces>
__device__ __forceinline__ void named_fence(int order, const char* scope,
                                            AddressSpaces... /*spaces*/) {
  fence(order, scope_named(scope));
}

/// AMD's unit is 64 cycles.
template <class Integer>
__device__ __forceinline__ void sleep_for(Integer units) {
  __nanosleep(32 * units);
}

template <class T>
__device__ __forceinline__ T read_first_lane(T value) {
  const unsigned lanes = __activemask();
  return __shfl_sync(lanes, value, __ffs(static_cast<int>(lanes)) - 1);
}

}  // namespace anyshmem::detail::cuda

// GCC does not mangle a name that begins with __builtin_, so no template can have one.
#define __builtin_amdgcn_fence ::anyshmem::detail::cuda::named_fence
#define __builtin_amdgcn_readfirstlane ::anyshmem::detail::cuda::read_first_lane
#define __builtin_amdgcn_s_sleep ::anyshmem::detail::cuda::sleep_for
#define __builtin_nontemporal_load ::anyshmem::detail::cuda::nontemporal_load
#define __builtin_nontemporal_store ::anyshmem::detail::cuda::nontemporal_store

/// Waits for the caller's earlier accesses, whichever counters it names. Programs put it between
/// their data and a flag that another GPU reads, so it has the system's scope.
__device__ __forceinline__ void __builtin_amdgcn_s_waitcnt(int /*counts*/) {
  __threadfence_system();
}

__device__ __forceinline__ void __builtin_amdgcn_s_barrier() { __syncthreads(); }

/// Like a shuffle, it waits for every lane that has not ended: programs call it where they count on
/// the lanes of an AMD GPU having come together again.
__device__ __forceinline__ void __builtin_amdgcn_wave_barrier() { __syncwarp(); }
