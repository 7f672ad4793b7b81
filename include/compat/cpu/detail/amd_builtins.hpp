// The builtins that clang has for AMD GPUs.
#pragma once

#include <type_traits>

#include "../../common/memory_scopes.h"
#include "atomics.hpp"
#include "thread.hpp"
#include "wave.hpp"

namespace anyshmem::detail::cpu {

template <class T>
T atomic_load(const volatile T* address, int order) {
  poll();
  T value;
  __atomic_load(const_cast<T*>(address), &value, order);
  return value;
}

template <class T>
void atomic_store(volatile T* address, Operand<T> value, int order) {
  __atomic_store(const_cast<T*>(address), &value, order);
}

template <class T>
bool compare_exchange(volatile T* address, Operand<T>* expected, Operand<T> value) {
  const T wanted = *expected;
  const T found = atomicCAS(address, wanted, value);
  if (same_bits(found, wanted)) return true;
  *expected = found;
  return false;
}

/// The scopes that begin with s or w end at the work-group, whose threads share one OS thread.
template <class... AddressSpaces>
void named_fence(int /*order*/, const char* scope, AddressSpaces... /*spaces*/) {
  if (scope[0] == 's' || scope[0] == 'w') {
    __threadfence_block();
  } else {
    __threadfence_system();
  }
}

template <class T>
T read_first_lane(T value, int line = __builtin_LINE()) {
  const unsigned long long lanes = __activemask(line);
  return __shfl_sync(lanes, value, static_cast<unsigned>(__builtin_ctzll(lanes)));
}

template <class T>
std::remove_cv_t<T> nontemporal_load(T* address) {
  return *address;
}

template <class T>
void nontemporal_store(Operand<std::remove_cv_t<T>> value, T* address) {
  *address = value;
}

}  // namespace anyshmem::detail::cpu

// Every scope is the system's, and every update is sequentially consistent. These are macros, since
// clang reserves the names on every target.
#define ANYSHMEM_HIP_SCOPED(call, order, scope) \
  (static_cast<void>(order), static_cast<void>(scope), call)
#define __hip_atomic_load(address, order, scope) \
  (static_cast<void>(scope), ::anyshmem::detail::cpu::atomic_load(address, order))
#define __hip_atomic_store(address, value, order, scope) \
  (static_cast<void>(scope), ::anyshmem::detail::cpu::atomic_store(address, value, order))
#define __hip_atomic_exchange(at, value, ...) \
  ANYSHMEM_HIP_SCOPED(atomicExch(at, value), __VA_ARGS__)
#define __hip_atomic_fetch_add(at, value, ...) \
  ANYSHMEM_HIP_SCOPED(atomicAdd(at, value), __VA_ARGS__)
#define __hip_atomic_fetch_sub(at, value, ...) \
  ANYSHMEM_HIP_SCOPED(atomicSub(at, value), __VA_ARGS__)
#define __hip_atomic_fetch_and(at, value, ...) \
  ANYSHMEM_HIP_SCOPED(atomicAnd(at, value), __VA_ARGS__)
#define __hip_atomic_fetch_or(at, value, ...) ANYSHMEM_HIP_SCOPED(atomicOr(at, value), __VA_ARGS__)
#define __hip_atomic_fetch_xor(at, value, ...) \
  ANYSHMEM_HIP_SCOPED(atomicXor(at, value), __VA_ARGS__)
#define __hip_atomic_fetch_min(at, value, ...) \
  ANYSHMEM_HIP_SCOPED(atomicMin(at, value), __VA_ARGS__)
#define __hip_atomic_fetch_max(at, value, ...) \
  ANYSHMEM_HIP_SCOPED(atomicMax(at, value), __VA_ARGS__)
#define __hip_atomic_compare_exchange_strong(at, expected, value, success, failure, scope) \
  ANYSHMEM_HIP_SCOPED(::anyshmem::detail::cpu::compare_exchange(at, expected, value),      \
                      (success) | (failure), scope)
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong

// GCC does not mangle a name that begins with __builtin_, so no template can have one.
#define __builtin_amdgcn_fence ::anyshmem::detail::cpu::named_fence
#define __builtin_amdgcn_readfirstlane ::anyshmem::detail::cpu::read_first_lane
#ifndef __clang__  // It has these two on every target.
#define __builtin_nontemporal_load ::anyshmem::detail::cpu::nontemporal_load
#define __builtin_nontemporal_store ::anyshmem::detail::cpu::nontemporal_store
#endif

/// Waits for the caller's earlier accesses, whichever counters it names.
inline void __builtin_amdgcn_s_waitcnt(int /*counts*/) { __threadfence_system(); }
inline void __builtin_amdgcn_s_sleep(int /*cycles*/) { anyshmem::detail::cpu::poll(); }
inline void __builtin_amdgcn_s_barrier() { __syncthreads(); }
inline void __builtin_amdgcn_wave_barrier(int line = __builtin_LINE()) { __activemask(line); }
