// int4, float2 and their kin, and dim3.
#pragma once

#include <cstdint>
#include <type_traits>

template <class T, unsigned N>
struct HIP_vector_type;

template <class T>
struct HIP_vector_type<T, 1> {
  T x;
};
template <class T>
struct alignas(2 * sizeof(T)) HIP_vector_type<T, 2> {
  T x, y;
};
template <class T>
struct HIP_vector_type<T, 3> {
  T x, y, z;
};
template <class T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) HIP_vector_type<T, 4> {
  T x, y, z, w;
};

namespace anyshmem::detail::cpu {

template <class T, unsigned N, class Operation>
constexpr auto zip(HIP_vector_type<T, N> a, HIP_vector_type<T, N> b, Operation operation) {
  a.x = static_cast<T>(operation(a.x, b.x));
  if constexpr (N > 1) a.y = static_cast<T>(operation(a.y, b.y));
  if constexpr (N > 2) a.z = static_cast<T>(operation(a.z, b.z));
  if constexpr (N > 3) a.w = static_cast<T>(operation(a.w, b.w));
  return a;
}

template <class T, unsigned N>
constexpr auto spread(HIP_vector_type<T, N> vector) {
  return vector;
}

template <class T, unsigned N, class Scalar, class = std::enable_if_t<std::is_arithmetic_v<Scalar>>>
constexpr auto spread(Scalar scalar) {
  return zip<T, N>({}, {}, [scalar](T, T) { return scalar; });
}

}  // namespace anyshmem::detail::cpu

#define ANYSHMEM_VECTOR_OPERATOR(op)                                                          \
  template <class T, unsigned N, class U>                                                     \
  constexpr auto operator op(const HIP_vector_type<T, N>& a, const U& b)                      \
      ->decltype(anyshmem::detail::cpu::spread<T, N>(b)) {                                    \
    return anyshmem::detail::cpu::zip(a, anyshmem::detail::cpu::spread<T, N>(b),              \
                                      [](T x, T y) { return x op y; });                       \
  }                                                                                           \
  template <class T, unsigned N, class U, class = std::enable_if_t<std::is_arithmetic_v<U>>>  \
  constexpr auto operator op(U a, const HIP_vector_type<T, N>& b) {                           \
    return anyshmem::detail::cpu::spread<T, N>(a) op b;                                       \
  }                                                                                           \
  template <class T, unsigned N, class U>                                                     \
  constexpr auto operator op##=(HIP_vector_type<T, N>& a, const U& b)->decltype(a = a op b) { \
    return a = a op b;                                                                        \
  }
ANYSHMEM_VECTOR_OPERATOR(+)
ANYSHMEM_VECTOR_OPERATOR(-)
ANYSHMEM_VECTOR_OPERATOR(*)
ANYSHMEM_VECTOR_OPERATOR(/)
#undef ANYSHMEM_VECTOR_OPERATOR

template <class T, unsigned N>
constexpr auto operator-(const HIP_vector_type<T, N>& a) {
  return anyshmem::detail::cpu::zip(a, a, [](T x, T) { return -x; });
}

template <class T, unsigned N>
constexpr bool operator==(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
  bool equal = true;
  anyshmem::detail::cpu::zip(a, b, [&equal](T x, T y) { return equal = equal && x == y; });
  return equal;
}

template <class T, unsigned N>
constexpr bool operator!=(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
  return !(a == b);
}

#define ANYSHMEM_VECTORS(name, T)                                       \
  using name##1 = HIP_vector_type<T, 1>;                                \
  using name##2 = HIP_vector_type<T, 2>;                                \
  using name##3 = HIP_vector_type<T, 3>;                                \
  using name##4 = HIP_vector_type<T, 4>;                                \
  constexpr name##1 make_##name##1(T x) { return {x}; }                 \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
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
#undef ANYSHMEM_VECTORS

struct dim3 {
  constexpr dim3(std::uint32_t nx = 1, std::uint32_t ny = 1, std::uint32_t nz = 1)
      : x(nx), y(ny), z(nz) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }

  std::uint32_t x, y, z;
};
