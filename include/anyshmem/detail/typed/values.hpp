// Turns typed arguments into the bytes and words that the operations take.
#pragma once

#include <anyshmem/detail/typed/operations.hpp>

// Only named here, so that a program which does not use them is spared their headers.
struct __half;  // NOLINT(bugprone-reserved-identifier)
#if defined(__CUDACC__) || defined(ANYSHMEM_DEVICE_CUDA)
#define ANYSHMEM_BFLOAT16 __nv_bfloat16
#else
#define ANYSHMEM_BFLOAT16 __hip_bfloat16
#endif
struct ANYSHMEM_BFLOAT16;  // NOLINT(bugprone-reserved-identifier)

namespace anyshmem::detail {

/// What the library computes with in place of T.
template <class T>
struct ElementOf {
  using Type = T;
};
template <>
struct ElementOf<__half> {
  using Type = Half;
};
template <>
struct ElementOf<ANYSHMEM_BFLOAT16> {
  using Type = Bfloat16;
};
template <>
struct ElementOf<long long> {
  using Type = long;
};
template <>
struct ElementOf<unsigned long long> {
  using Type = unsigned long;
};
template <>
struct ElementOf<char> {
  using Type = std::conditional_t<std::is_signed_v<char>, signed char, unsigned char>;
};
template <class T>
using Element = typename ElementOf<T>::Type;

/// Keeps a value argument out of template deduction, so that it converts to the pointer's type.
template <class T>
using Value = std::enable_if_t<true, T>;

template <class T>
ANYSHMEM_INLINE std::size_t bytes_in(std::size_t count) {
  return bytes_of(count, sizeof(std::conditional_t<std::is_void_v<T>, char, Element<T>>));
}

template <class T>
ANYSHMEM_INLINE Reduce<Element<T>> reduction(Collective kind, Reduction op, T* dest,
                                             const T* source, std::size_t count) {
  return {kind, op, reinterpret_cast<Element<T>*>(dest),
          reinterpret_cast<const Element<T>*>(source), count};
}

template <class T>
ANYSHMEM_INLINE void put_value(Call call, T* dest, T value, int pe) {
  if constexpr (sizeof(T) == sizeof(Bits<T>) && alignof(T) == sizeof(T)) {
    put_word(Caller{}, call, reinterpret_cast<Bits<T>*>(dest), detail::bit_cast<Bits<T>>(value),
             pe);
  } else {
    put(Caller{}, call, dest, &value, sizeof(T), pe, Completion::kBlocking);
  }
}

template <class T, Reading kReading = Reading::kLatest>
ANYSHMEM_INLINE T get_value(Call call, const T* source, int pe) {
  if constexpr (sizeof(T) == sizeof(Bits<T>) && alignof(T) == sizeof(T)) {
    const auto* word = reinterpret_cast<const Bits<T>*>(source);
    if constexpr (device::kIsGpu) {
      return detail::bit_cast<T>(get_word<Thread, Bits<T>, kReading>({}, call, word, pe));
    } else {
      return detail::bit_cast<T>(get_word(Caller{}, call, word, pe));
    }
  } else {
    T value;
    get(Caller{}, call, &value, source, sizeof(T), pe, Completion::kBlocking);
    return value;
  }
}

template <class T, AtomicOp kOp, class Result>
ANYSHMEM_INLINE Result atomic_on(Call call, const T* symmetric, int pe, T operand = {},
                                 T expected = {}) {
  constexpr bool kIsHalf = std::is_same_v<Element<T>, Half>;
  constexpr bool kAddsFloats = kOp == AtomicOp::kAdd && (kIsHalf || std::is_floating_point_v<T>);
  static_assert(sizeof(T) == 4 || sizeof(T) == 8 || kIsHalf,
                "atomics work on 4 or 8 bytes, or on a half");
  static_assert(std::is_integral_v<T> || kOp <= AtomicOp::kSwap || kAddsFloats,
                "this atomic needs an integer");
  const Atomic operation{kAddsFloats ? AtomicOp::kAddFloat : kOp, sizeof(T),
                         !std::is_void_v<Result>, detail::bit_cast<Bits<T>>(operand),
                         detail::bit_cast<Bits<T>>(expected)};
  return Result(detail::bit_cast<T>(Bits<T>(atomic(Caller{}, call, symmetric, operation, pe))));
}

}  // namespace anyshmem::detail
