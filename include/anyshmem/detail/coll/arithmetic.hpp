// The operations of reductions, and the types in which they accumulate.
#pragma once

#include <anyshmem/abi/collectives.hpp>
#include <anyshmem/detail/arch/arch.hpp>

namespace anyshmem::detail {

template <class T>
ANYSHMEM_INLINE T widen(T value) {
  return value;
}
ANYSHMEM_INLINE float widen(Half value) { return device::half_to_float(value.bits); }
ANYSHMEM_INLINE float widen(Bfloat16 value) {
  return bit_cast<float>(std::uint32_t{value.bits} << 16);
}

template <class T>
using Accumulator = decltype(widen(T{}));

template <class T>
ANYSHMEM_INLINE T narrow(Accumulator<T> value) {
  if constexpr (std::is_same_v<T, Half>) {
    return {device::float_to_half(value)};
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return {std::uint16_t(device::floats_to_bfloats(value, value))};
  } else {
    return value;
  }
}

/// The same for the lanes of a Word. A GPU rounds bfloat16 numbers two at a time.
template <class T, class Word, unsigned kLanes>
ANYSHMEM_INLINE Word narrow_lanes(const Accumulator<T> (&values)[kLanes]) {
  constexpr bool kInPairs = std::is_same_v<T, Bfloat16>;
  std::conditional_t<kInPairs, std::uint32_t, T> lanes[kInPairs ? kLanes / 2 : kLanes];
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kLanes; i += kInPairs ? 2 : 1) {
    if constexpr (kInPairs) {
      lanes[i / 2] = device::floats_to_bfloats(values[i], values[i + 1]);
    } else {
      lanes[i] = narrow<T>(values[i]);
    }
  }
  return bit_cast<Word>(lanes);
}

/// Integers wrap around instead of overflowing.
template <class T>
ANYSHMEM_INLINE auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>(value);
  } else {
    return value;
  }
}

/// A value and where it was found. Its one operation is kMax, in which the first of equals wins.
struct alignas(16) Located {
  double value;
  std::uint64_t location;
};

/// Calls `use` with a function that does the operation, so that loops sit inside the choice.
template <class T, class Use>
ANYSHMEM_INLINE void with_operation(Reduction op, Use use) {
  if constexpr (std::is_same_v<T, Located>) {
    use([](T a, T b) { return a.value < b.value ? b : a; });
  } else {
    if (op == Reduction::kSum) use([](T a, T b) { return T(wrapping(a) + wrapping(b)); });
    if (op == Reduction::kProd) use([](T a, T b) { return T(wrapping(a) * wrapping(b)); });
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (op == Reduction::kMax) use([](T a, T b) { return a < b ? b : a; });
    if (op == Reduction::kMin) use([](T a, T b) { return b < a ? b : a; });
  }
  if constexpr (std::is_integral_v<T>) {
    if (op == Reduction::kAnd) use([](T a, T b) { return T(a & b); });
    if (op == Reduction::kOr) use([](T a, T b) { return T(a | b); });
    if (op == Reduction::kXor) use([](T a, T b) { return T(a ^ b); });
  }
}

template <class T>
ANYSHMEM_INLINE T operate(Reduction op, T a, T b) {
  with_operation<T>(op, [&](auto operation) { a = operation(a, b); });
  return a;
}

}  // namespace anyshmem::detail
