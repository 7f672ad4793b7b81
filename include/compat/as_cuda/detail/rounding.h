// What the conversions from integers to the 16-bit types share.
#pragma once

#include <hip/hip_runtime.h>

namespace anyshmem::detail::as_cuda {

/// Rounds to odd, so that rounding the result to 16 bits equals rounding `value` itself.
__host__ __device__ inline float odd_float(unsigned long long value) {
  float scale = 1;
  for (; value >> 24 != 0; scale *= 2) value = value >> 1 | (value & 1);
  return static_cast<float>(value) * scale;
}

__host__ __device__ inline float odd_float(long long value) {
  const auto bits = static_cast<unsigned long long>(value);
  return value < 0 ? -odd_float(0 - bits) : odd_float(bits);
}

}  // namespace anyshmem::detail::as_cuda

/// These are templates so that they yield to those of a HIP that has its own.
#define ANYSHMEM_FROM_INTEGER(T, name, from, Integer, Wide)                                \
  template <class = void>                                                                  \
  __host__ __device__ inline T __##from##2##name##_rn(Integer value) {                     \
    return __float2##name(anyshmem::detail::as_cuda::odd_float(static_cast<Wide>(value))); \
  }
#define ANYSHMEM_FROM_INTEGERS(T, name)                     \
  ANYSHMEM_FROM_INTEGER(T, name, int, int, long long)       \
  ANYSHMEM_FROM_INTEGER(T, name, uint, unsigned, long long) \
  ANYSHMEM_FROM_INTEGER(T, name, ll, long long, long long)  \
  ANYSHMEM_FROM_INTEGER(T, name, ull, unsigned long long, unsigned long long)
