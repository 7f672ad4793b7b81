// What half and bfloat16 share. Both compute in float and round to nearest, ties to even.
#pragma once

#include <cstdint>
#include <type_traits>

#include "math.hpp"

namespace anyshmem::detail::cpu {

/// Rounds to odd, so that rounding the result to 16 bits equals rounding `value` itself.
inline float narrow(double value) {
  const auto rounded = static_cast<float>(value);
  const auto bits = bit_cast<std::uint32_t>(rounded);
  if (rounded == value || std::isnan(value) || (bits & 1) != 0) return rounded;
  return bit_cast<float>(std::fabs(rounded) > std::fabs(value) ? bits - 1 : bits + 1);
}

/// `Format` gives `encode(float)` and `decode(bits)`, and `Raw` holds the bits alone.
template <class Format, class Raw>
struct Float16 {
  using IsFloat16 = void;

  Float16() = default;
  Float16(float value) : __x(Format::encode(value)) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Float16(T value) : Float16(narrow(static_cast<double>(value))) {}
  Float16(const Raw& raw) : __x(raw.x) {}
  operator float() const { return Format::decode(__x); }
  operator Raw() const { return {__x}; }

  std::uint16_t __x;
};

template <class T, class Result = T, class = typename T::IsFloat16>
using IfFloat16 = Result;
template <class T, class = typename T::IsFloat16Pair>
using IfFloat16Pair = T;

template <class T>
T from_bits(std::uint16_t bits) {
  T value;
  value.__x = bits;
  return value;
}

}  // namespace anyshmem::detail::cpu

// Comparisons, and arithmetic with other types, go through the conversion to float.
#define ANYSHMEM_FLOAT16_OPERATOR(op, name)                           \
  template <class T>                                                  \
  anyshmem::detail::cpu::IfFloat16<T> operator op(T a, T b) {         \
    return T(static_cast<float>(a) op static_cast<float>(b));         \
  }                                                                   \
  template <class T, class U>                                         \
  anyshmem::detail::cpu::IfFloat16<T, T&> operator op##=(T& a, U b) { \
    return a = a op T(b);                                             \
  }                                                                   \
  template <class T>                                                  \
  anyshmem::detail::cpu::IfFloat16<T> name(T a, T b) {                \
    return a op b;                                                    \
  }                                                                   \
  template <class T, class = anyshmem::detail::cpu::IfFloat16Pair<T>> \
  T operator op(T a, T b) {                                           \
    return {a.x op b.x, a.y op b.y};                                  \
  }                                                                   \
  template <class T, class = anyshmem::detail::cpu::IfFloat16Pair<T>> \
  T& operator op##=(T& a, T b) {                                      \
    return a = a op b;                                                \
  }                                                                   \
  template <class T>                                                  \
  anyshmem::detail::cpu::IfFloat16Pair<T> name##2(T a, T b) {         \
    return a op b;                                                    \
  }
ANYSHMEM_FLOAT16_OPERATOR(+, __hadd)
ANYSHMEM_FLOAT16_OPERATOR(-, __hsub)
ANYSHMEM_FLOAT16_OPERATOR(*, __hmul)
ANYSHMEM_FLOAT16_OPERATOR(/, __hdiv)
#undef ANYSHMEM_FLOAT16_OPERATOR

#define ANYSHMEM_FLOAT16_FUNCTION(Result, signature, result) \
  template <class T>                                         \
  anyshmem::detail::cpu::IfFloat16<T, Result> signature {    \
    return static_cast<Result>(result);                      \
  }
ANYSHMEM_FLOAT16_FUNCTION(T, operator-(T a), -static_cast<float>(a))
ANYSHMEM_FLOAT16_FUNCTION(T, __hneg(T a), -a)
ANYSHMEM_FLOAT16_FUNCTION(T, __habs(T a), fabsf(a))
ANYSHMEM_FLOAT16_FUNCTION(T, __hmin(T a, T b), fminf(a, b))
ANYSHMEM_FLOAT16_FUNCTION(T, __hmax(T a, T b), fmaxf(a, b))
ANYSHMEM_FLOAT16_FUNCTION(T, __hfma(T a, T b, T c), fma(double{a}, double{b}, double{c}))
ANYSHMEM_FLOAT16_FUNCTION(T, hsqrt(T a), sqrtf(a))
ANYSHMEM_FLOAT16_FUNCTION(T, hexp(T a), expf(a))
ANYSHMEM_FLOAT16_FUNCTION(T, hlog(T a), logf(a))
ANYSHMEM_FLOAT16_FUNCTION(bool, __heq(T a, T b), a == b)
ANYSHMEM_FLOAT16_FUNCTION(bool, __hne(T a, T b), a<b || a> b)
ANYSHMEM_FLOAT16_FUNCTION(bool, __hlt(T a, T b), a < b)
ANYSHMEM_FLOAT16_FUNCTION(bool, __hle(T a, T b), a <= b)
ANYSHMEM_FLOAT16_FUNCTION(bool, __hgt(T a, T b), a > b)
ANYSHMEM_FLOAT16_FUNCTION(bool, __hge(T a, T b), a >= b)
ANYSHMEM_FLOAT16_FUNCTION(bool, __hisnan(T a), std::isnan(float{a}))
#undef ANYSHMEM_FLOAT16_FUNCTION

template <class T>
anyshmem::detail::cpu::IfFloat16Pair<T> __h2div(T a, T b) {
  return a / b;
}
template <class T>
anyshmem::detail::cpu::IfFloat16Pair<T> __hfma2(T a, T b, T c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
template <class T, class = anyshmem::detail::cpu::IfFloat16Pair<T>>
float __low2float(T pair) {
  return pair.x;
}
template <class T, class = anyshmem::detail::cpu::IfFloat16Pair<T>>
float __high2float(T pair) {
  return pair.y;
}

/// Declares the type `T`, its pair, their raw forms, and the conversions that have `name` in
/// theirs.
#define ANYSHMEM_FLOAT16(T, name, Format)                                                          \
  struct T##_raw {                                                                                 \
    unsigned short x;                                                                              \
  };                                                                                               \
  struct alignas(4) T##2_raw {                                                                     \
    unsigned short x, y;                                                                           \
  };                                                                                               \
  struct T : anyshmem::detail::cpu::Float16<Format, T##_raw> {                                     \
    using Float16::Float16;                                                                        \
  };                                                                                               \
  struct alignas(4) T##2 {                                                                         \
    using IsFloat16Pair = void;                                                                    \
    T##2() = default;                                                                              \
    T##2(T low, T high) : x(low), y(high) {}                                                       \
    T##2(const T##2_raw & raw) : x(T##_raw{raw.x}), y(T##_raw{raw.y}) {}                           \
    operator T##2_raw() const { return {x.__x, y.__x}; }                                           \
    T x, y;                                                                                        \
  };                                                                                               \
  inline T __float2##name(float x) { return x; }                                                   \
  inline T __float2##name##_rn(float x) { return x; }                                              \
  inline T __double2##name(double x) { return x; }                                                 \
  inline T __int2##name##_rn(int x) { return x; }                                                  \
  inline float __##name##2float(T x) { return x; }                                                 \
  inline int __##name##2int_rn(T x) { return __float2int_rn(x); }                                  \
  inline int __##name##2int_rz(T x) { return __float2int_rz(x); }                                  \
  inline unsigned short __##name##_as_ushort(T x) { return x.__x; }                                \
  inline short __##name##_as_short(T x) { return static_cast<short>(x.__x); }                      \
  inline T __ushort_as_##name(unsigned short x) { return anyshmem::detail::cpu::from_bits<T>(x); } \
  inline T __short_as_##name(short x) {                                                            \
    return __ushort_as_##name(static_cast<unsigned short>(x));                                     \
  }                                                                                                \
  inline T##2 __halves2##name##2(T low, T high) { return {low, high}; }                            \
  inline T##2 __float2##name##2_rn(float x) { return {x, x}; }                                     \
  inline T##2 __floats2##name##2_rn(float low, float high) { return {low, high}; }                 \
  inline T##2 __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }                      \
  inline float2 __##name##22float2(T##2 pair) { return {pair.x, pair.y}; }                         \
  inline T __low2##name(T##2 pair) { return pair.x; }                                              \
  inline T __high2##name(T##2 pair) { return pair.y; }
