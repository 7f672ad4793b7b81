// The arithmetic that HIP has and CUDA lacks: operators on float4 and its kin, and min and max of
// mixed types. CUDA programs often bring their own, so each of these matches worse than those.
#pragma once

#include <type_traits>

#include "names.h"

namespace anyshmem::detail::cuda {

/// Has members only for a vector type.
template <class Vector>
struct Shape {};
template <class T, unsigned N>
struct VectorOf;

#define ANYSHMEM_VECTOR(name, T, N)       \
  template <>                             \
  struct Shape<name##N> {                 \
    using Element = T;                    \
    static constexpr unsigned kCount = N; \
  };                                      \
  template <>                             \
  struct VectorOf<T, N> {                 \
    using Type = name##N;                 \
  };
#define ANYSHMEM_VECTORS(name, T) \
  ANYSHMEM_VECTOR(name, T, 1)     \
  ANYSHMEM_VECTOR(name, T, 2) ANYSHMEM_VECTOR(name, T, 3) ANYSHMEM_VECTOR(name, T, 4)
// CUDA 13 deprecates the vectors of 32 bytes.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1444, 20199
#endif
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
ANYSHMEM_VECTORS(char, signed char)
ANYSHMEM_VECTORS(uchar, unsigned char)
ANYSHMEM_VECTORS(short, short)
ANYSHMEM_VECTORS(ushort, unsigned short)
ANYSHMEM_VECTORS(int, int)
ANYSHMEM_VECTORS(uint, unsigned)
ANYSHMEM_VECTORS(long, long)
ANYSHMEM_VECTORS(ulong, unsigned long)
ANYSHMEM_VECTORS(longlong, long long)
ANYSHMEM_VECTORS(ulonglong, unsigned long long)
ANYSHMEM_VECTORS(float, float)
ANYSHMEM_VECTORS(double, double)
#pragma GCC diagnostic pop
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
#undef ANYSHMEM_VECTORS
#undef ANYSHMEM_VECTOR

template <class Vector, class Operation>
__host__ __device__ constexpr Vector zip(Vector a, const Vector& b, Operation operation) {
  using T = typename Shape<Vector>::Element;
  a.x = static_cast<T>(operation(a.x, b.x));
  if constexpr (Shape<Vector>::kCount > 1) a.y = static_cast<T>(operation(a.y, b.y));
  if constexpr (Shape<Vector>::kCount > 2) a.z = static_cast<T>(operation(a.z, b.z));
  if constexpr (Shape<Vector>::kCount > 3) a.w = static_cast<T>(operation(a.w, b.w));
  return a;
}

/// An operand that was a number, spread over a vector.
template <class Vector, class T = typename Shape<Vector>::Element>
struct Spread {
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  __host__ __device__ constexpr Spread(Number number)
      : vector(zip(Vector{}, Vector{}, [number](T, T) { return number; })) {}
  __host__ __device__ constexpr explicit Spread(const Vector& whole) : vector(whole) {}
  Vector vector;
};

/// An operand that was a vector or a number.
template <class Vector>
struct Other : Spread<Vector> {
  using Spread<Vector>::Spread;
  __host__ __device__ constexpr Other(const Vector& whole) : Spread<Vector>(whole) {}
};

/// Names `Result` if V is a vector type, and keeps V from being deduced from it.
template <class V, class Result = V>
using IfVector = std::enable_if_t<Shape<V>::kCount != 0, Result>;

template <class A, class B>
using MixedNumber =
    std::enable_if_t<!std::is_same_v<A, B> && std::is_arithmetic_v<A> && std::is_arithmetic_v<B>,
                     decltype(A() + B())>;

}  // namespace anyshmem::detail::cuda

template <class T, unsigned N>
using HIP_vector_type = typename anyshmem::detail::cuda::VectorOf<T, N>::Type;

#define ANYSHMEM_OPERAND(Kind) anyshmem::detail::cuda::IfVector<V, anyshmem::detail::cuda::Kind<V>>
#define ANYSHMEM_VECTOR_OPERATOR(op)                                                        \
  template <class V>                                                                        \
  __host__ __device__ constexpr V operator op(const V& a, ANYSHMEM_OPERAND(Other) b) {      \
    return anyshmem::detail::cuda::zip(a, b.vector, [](auto x, auto y) { return x op y; }); \
  }                                                                                         \
  template <class V>                                                                        \
  __host__ __device__ constexpr V operator op(ANYSHMEM_OPERAND(Spread) a, const V& b) {     \
    return anyshmem::detail::cuda::zip(a.vector, b, [](auto x, auto y) { return x op y; }); \
  }                                                                                         \
  template <class V>                                                                        \
  __host__ __device__ constexpr V& operator op##=(V& a, ANYSHMEM_OPERAND(Other) b) {        \
    return a = a op b;                                                                      \
  }
ANYSHMEM_VECTOR_OPERATOR(+)
ANYSHMEM_VECTOR_OPERATOR(-)
ANYSHMEM_VECTOR_OPERATOR(*)
ANYSHMEM_VECTOR_OPERATOR(/)
#undef ANYSHMEM_VECTOR_OPERATOR
#undef ANYSHMEM_OPERAND

template <class V>
__host__ __device__ constexpr anyshmem::detail::cuda::IfVector<V> operator-(const V& a) {
  return anyshmem::detail::cuda::zip(a, a, [](auto x, auto /*same*/) { return -x; });
}

// Both operands are alike, or C++20 could not choose between a comparison and its reverse.
template <class V>
__host__ __device__ constexpr anyshmem::detail::cuda::IfVector<V, bool> operator==(const V& a,
                                                                                   const V& b) {
  bool equal = true;
  anyshmem::detail::cuda::zip(a, b, [&equal](auto x, auto y) { return equal = equal && x == y; });
  return equal;
}

template <class V>
__host__ __device__ constexpr anyshmem::detail::cuda::IfVector<V, bool> operator!=(const V& a,
                                                                                   const V& b) {
  return !(a == b);
}

#ifdef __CUDACC__
// The empty pack lets a program's own template of two parameters win.
template <class A, class B, class... None, class T = anyshmem::detail::cuda::MixedNumber<A, B>>
__host__ __device__ inline std::enable_if_t<sizeof...(None) == 0, T> min(A a, B b,
                                                                         None... /*none*/) {
  return min(static_cast<T>(a), static_cast<T>(b));
}
template <class A, class B, class... None, class T = anyshmem::detail::cuda::MixedNumber<A, B>>
__host__ __device__ inline std::enable_if_t<sizeof...(None) == 0, T> max(A a, B b,
                                                                         None... /*none*/) {
  return max(static_cast<T>(a), static_cast<T>(b));
}
#endif
