// The math and bit intrinsics that the C library lacks.
#pragma once

#include <math.h>  // Kernels call these unqualified.

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace anyshmem::detail::cpu {

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

template <class A, class B>
using CommonNumber = std::enable_if_t<(std::is_arithmetic_v<A> || std::is_enum_v<A>)&&(
                                          std::is_arithmetic_v<B> || std::is_enum_v<B>),
                                      decltype(+A() + +B())>;

/// GPUs saturate where C++ leaves the conversion undefined.
inline int saturate_to_int(float whole) {
  if (whole >= 0x1p31F) return INT32_MAX;
  if (whole <= -0x1p31F) return INT32_MIN;
  return std::isnan(whole) ? 0 : static_cast<int>(whole);
}

template <class T>
T reverse_bits(T bits) {
  T reversed = 0;
  for (unsigned i = 0; i < 8 * sizeof(T); ++i, bits >>= 1) reversed = reversed << 1 | (bits & 1);
  return reversed;
}

}  // namespace anyshmem::detail::cpu

// Less specialized than std::min and std::max, so `using namespace std` causes no ambiguity.
template <class A, class B, class T = anyshmem::detail::cpu::CommonNumber<A, B>>
constexpr T min(A a, B b) {
  const auto x = static_cast<T>(a);
  const auto y = static_cast<T>(b);
  return y < x || x != x ? y : x;  // NOLINT(misc-redundant-expression): a NaN loses, as in fmin.
}
template <class A, class B, class T = anyshmem::detail::cpu::CommonNumber<A, B>>
constexpr T max(A a, B b) {
  const auto x = static_cast<T>(a);
  const auto y = static_cast<T>(b);
  return x < y || x != x ? y : x;  // NOLINT(misc-redundant-expression)
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(unsigned x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(unsigned long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(unsigned x) { return __builtin_ffs(static_cast<int>(x)); }
inline int __ffsll(unsigned long long x) { return __builtin_ffsll(static_cast<long long>(x)); }
inline unsigned __brev(unsigned x) { return anyshmem::detail::cpu::reverse_bits(x); }
inline unsigned long long __brevll(unsigned long long x) {
  return anyshmem::detail::cpu::reverse_bits(x);
}
inline int __mulhi(int a, int b) { return static_cast<int>(std::int64_t{a} * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32);
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> (shift & 31));
}

#define ANYSHMEM_BIT_CAST(name, To, From) \
  inline To name(From x) { return anyshmem::detail::cpu::bit_cast<To>(x); }
ANYSHMEM_BIT_CAST(__float_as_int, int, float)
ANYSHMEM_BIT_CAST(__float_as_uint, unsigned, float)
ANYSHMEM_BIT_CAST(__int_as_float, float, int)
ANYSHMEM_BIT_CAST(__uint_as_float, float, unsigned)
ANYSHMEM_BIT_CAST(__double_as_longlong, long long, double)
ANYSHMEM_BIT_CAST(__longlong_as_double, double, long long)
#undef ANYSHMEM_BIT_CAST

inline int __float2int_rn(float x) { return anyshmem::detail::cpu::saturate_to_int(rintf(x)); }
inline int __float2int_rz(float x) { return anyshmem::detail::cpu::saturate_to_int(truncf(x)); }
inline int __float2int_rd(float x) { return anyshmem::detail::cpu::saturate_to_int(floorf(x)); }
inline int __float2int_ru(float x) { return anyshmem::detail::cpu::saturate_to_int(ceilf(x)); }
inline float __int2float_rn(int x) { return static_cast<float>(x); }

inline float rsqrtf(float x) noexcept { return 1 / sqrtf(x); }
inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline double __dsqrt_rn(double x) { return sqrt(x); }

// glibc declares these names and does not export them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf
