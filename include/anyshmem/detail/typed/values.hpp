// Puts, gets and atomics of one typed value, for both interfaces.
#pragma once

#include <anyshmem/detail/typed/operations.hpp>

namespace anyshmem::detail {

template <class T>
ANYSHMEM_INLINE void put_value(Call call, T* dest, T value, int pe) {
  if constexpr (sizeof(T) == sizeof(Bits<T>) && alignof(T) == sizeof(T)) {
    put_word(Caller{}, call, reinterpret_cast<Bits<T>*>(dest), bit_cast<Bits<T>>(value), pe);
  } else {
    put(Caller{}, call, dest, &value, sizeof(T), pe, Completion::kBlocking);
  }
}

template <class T>
ANYSHMEM_INLINE T get_value(Call call, const T* source, int pe) {
  if constexpr (sizeof(T) == sizeof(Bits<T>) && alignof(T) == sizeof(T)) {
    return bit_cast<T>(get_word(Caller{}, call, reinterpret_cast<const Bits<T>*>(source), pe));
  } else {
    T value;
    get(Caller{}, call, &value, source, sizeof(T), pe, Completion::kBlocking);
    return value;
  }
}

template <class T, AtomicOp kOp, class Result>
ANYSHMEM_INLINE Result atomic_on(Call call, const T* symmetric, int pe, T operand = {},
                                 T expected = {}) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "atomics work on 4 or 8 bytes");
  static_assert(std::is_integral_v<T> || kOp <= AtomicOp::kSwap, "this atomic needs an integer");
  const Atomic operation{kOp, sizeof(T), !std::is_void_v<Result>, bit_cast<Bits<T>>(operand),
                         bit_cast<Bits<T>>(expected)};
  return Result(bit_cast<T>(Bits<T>(atomic(Caller{}, call, symmetric, operation, pe))));
}

}  // namespace anyshmem::detail
