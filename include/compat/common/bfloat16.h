// hip_bfloat16, the upper half of a float. Comparisons, printing, and arithmetic with other types
// go through its conversion to float.
#pragma once

#include <cstdint>

#include "bits.h"

struct hip_bfloat16 {
  enum truncate_t { truncate };

  hip_bfloat16() = default;
  __host__ __device__ explicit hip_bfloat16(float value) : data(shorten(value, true)) {}
  __host__ __device__ explicit hip_bfloat16(float value, truncate_t /*tag*/)
      : data(shorten(value, false)) {}
  __host__ __device__ hip_bfloat16& operator=(float value) {
    data = shorten(value, true);
    return *this;
  }
  __host__ __device__ operator float() const {
    return anyshmem::detail::compat::bit_cast<float>(std::uint32_t{data} << 16);
  }

  __host__ __device__ static hip_bfloat16 round_to_bfloat16(float value) {
    return hip_bfloat16(value);
  }
  __host__ __device__ static hip_bfloat16 round_to_bfloat16(float value, truncate_t tag) {
    return hip_bfloat16(value, tag);
  }

  std::uint16_t data;

 private:
  /// Rounds to nearest, ties to even, or else toward zero.
  __host__ __device__ static std::uint16_t shorten(float value, bool to_nearest) {
    const auto bits = anyshmem::detail::compat::bit_cast<std::uint32_t>(value);
    const std::uint32_t kept = bits >> 16;
    const std::uint32_t lost = bits & 0xffff;
    // A NaN whose payload is all in the lost half must not become an infinity.
    if ((kept & 0x7f80) == 0x7f80) return static_cast<std::uint16_t>(kept | (lost != 0 ? 1 : 0));
    return static_cast<std::uint16_t>(kept + (to_nearest && lost + (kept & 1) > 0x8000 ? 1 : 0));
  }
};

#define ANYSHMEM_BFLOAT16_OPERATOR(op)                                                       \
  __host__ __device__ inline hip_bfloat16 operator op(hip_bfloat16 a, hip_bfloat16 b) {      \
    return hip_bfloat16(static_cast<float>(a) op static_cast<float>(b));                     \
  }                                                                                          \
  __host__ __device__ inline hip_bfloat16& operator op##=(hip_bfloat16& a, hip_bfloat16 b) { \
    return a = a op b;                                                                       \
  }
ANYSHMEM_BFLOAT16_OPERATOR(+)
ANYSHMEM_BFLOAT16_OPERATOR(-)
ANYSHMEM_BFLOAT16_OPERATOR(*)
ANYSHMEM_BFLOAT16_OPERATOR(/)
#undef ANYSHMEM_BFLOAT16_OPERATOR

__host__ __device__ inline hip_bfloat16 operator+(hip_bfloat16 a) { return a; }
__host__ __device__ inline hip_bfloat16 operator-(hip_bfloat16 a) {
  a.data ^= 0x8000;
  return a;
}

#define ANYSHMEM_BFLOAT16_STEP(op, step)                                      \
  __host__ __device__ inline hip_bfloat16& operator op(hip_bfloat16& a) {     \
    return a += hip_bfloat16(step);                                           \
  }                                                                           \
  __host__ __device__ inline hip_bfloat16 operator op(hip_bfloat16& a, int) { \
    const hip_bfloat16 before = a;                                            \
    op a;                                                                     \
    return before;                                                            \
  }
ANYSHMEM_BFLOAT16_STEP(++, 1.F)
ANYSHMEM_BFLOAT16_STEP(--, -1.F)
#undef ANYSHMEM_BFLOAT16_STEP
