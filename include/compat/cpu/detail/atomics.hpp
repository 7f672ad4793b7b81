// HIP's atomics. Each is the CPU's own, so it is atomic across processes too, and each yields, so
// a loop around one lets the thread that it waits for run.
#pragma once

#include <anyshmem/abi/cpu_kernel.hpp>

#include <cstring>

#include "thread.hpp"

namespace anyshmem::detail::cpu {

/// Names T in a parameter without taking part in deducing it.
template <class T>
struct Identity {
  using Type = T;
};
template <class T>
using Operand = typename Identity<T>::Type;

/// Compares bits, not values, as the hardware does.
template <class T>
bool same_bits(const T& a, const T& b) {
  return std::memcmp(&a, &b, sizeof(T)) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
}

template <class T, class Change>
T atomic_update(volatile T* address, Change change) {
  T* const target = const_cast<T*>(address);
  T before;
  T after;
  __atomic_load(target, &before, __ATOMIC_SEQ_CST);
  do {
    after = static_cast<T>(change(before));
    if (same_bits(before, after)) {
      poll();
      return before;
    }
  } while (!__atomic_compare_exchange(target, &before, &after, true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_SEQ_CST));
  yield();
  return before;
}

/// Signed atomics wrap around.
template <class T>
T wrapping_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(a, b, &a);
    return a;
  } else {
    return a + b;
  }
}

template <class T>
T wrapping_difference(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_sub_overflow(a, b, &a);
    return a;
  } else {
    return a - b;
  }
}

}  // namespace anyshmem::detail::cpu

#define ANYSHMEM_ATOMIC(name, result)                                                       \
  template <class T>                                                                        \
  T name(volatile T* address, anyshmem::detail::cpu::Operand<T> value) {                    \
    namespace cpu = anyshmem::detail::cpu;                                                  \
    return cpu::atomic_update(address, [value]([[maybe_unused]] T old) { return result; }); \
  }
#define ANYSHMEM_ATOMICS(scope)                                                                    \
  ANYSHMEM_ATOMIC(atomicAdd##scope, cpu::wrapping_sum(old, value))                                 \
  ANYSHMEM_ATOMIC(atomicSub##scope, cpu::wrapping_difference(old, value))                          \
  ANYSHMEM_ATOMIC(atomicExch##scope, value)                                                        \
  ANYSHMEM_ATOMIC(atomicMin##scope, value < old ? value : old)                                     \
  ANYSHMEM_ATOMIC(atomicMax##scope, old < value ? value : old)                                     \
  ANYSHMEM_ATOMIC(atomicAnd##scope, (old & value))                                                 \
  ANYSHMEM_ATOMIC(atomicOr##scope, old | value)                                                    \
  ANYSHMEM_ATOMIC(atomicXor##scope, old ^ value)                                                   \
  ANYSHMEM_ATOMIC(atomicInc##scope, old >= value ? 0 : old + 1)                                    \
  ANYSHMEM_ATOMIC(atomicDec##scope, old == 0 || old > value ? value : old - 1)                     \
  template <class T>                                                                               \
  T atomicCAS##scope(volatile T* address, anyshmem::detail::cpu::Operand<T> expected,              \
                     anyshmem::detail::cpu::Operand<T> value) {                                    \
    namespace cpu = anyshmem::detail::cpu;                                                         \
    return cpu::atomic_update(address,                                                             \
                              [=](T old) { return cpu::same_bits(old, expected) ? value : old; }); \
  }
ANYSHMEM_ATOMICS()
ANYSHMEM_ATOMICS(_block)
ANYSHMEM_ATOMICS(_system)
ANYSHMEM_ATOMIC(unsafeAtomicAdd, old + value)
#undef ANYSHMEM_ATOMICS
#undef ANYSHMEM_ATOMIC
