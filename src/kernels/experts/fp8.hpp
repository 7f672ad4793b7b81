// From bfloat16 to e4m3, with the same bits on every device.
#pragma once

#include <anyshmem/detail/arch/arch.hpp>

#include "kernels/experts/calls.hpp"

namespace anyshmem::detail::experts {

inline constexpr unsigned kVectorValues = 8;
inline constexpr unsigned kRunVectors = kRunValues / kVectorValues;
inline constexpr float kLargestFp8 = 448;
inline constexpr float kLeastMagnitude = 1e-4F;

ANYSHMEM_INLINE float value_in(const Vector& vector, unsigned index) {
  const std::uint32_t pair = vector.words[index / 2];
  return bit_cast<float>(index % 2 == 0 ? pair << 16 : pair & 0xffff0000U);
}

/// Rounds to nearest, ties to even, and saturates, as NVIDIA's instruction does.
ANYSHMEM_INLINE std::uint32_t float_to_fp8(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = bits >> 24 & 0x80U;
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  if (magnitude > 0x7f800000U) return 0x7fU;
  if (bit_cast<float>(magnitude) >= kLargestFp8) return sign | 0x7eU;
  if (bit_cast<float>(magnitude) < 0x1p-6F) {
    // Just above 2^14, floats are as far apart as subnormal e4m3, so the sum does the rounding.
    return sign | (bit_cast<std::uint32_t>(bit_cast<float>(magnitude) + 0x1p14F) & 0xfU);
  }
  return sign | (magnitude - (120U << 23) + 0x7ffffU + (magnitude >> 20 & 1)) >> 20;
}

ANYSHMEM_INLINE std::uint32_t floats_to_fp8(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  std::uint16_t pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return float_to_fp8(low) | float_to_fp8(high) << 8;
#endif
}

/// A NaN has no magnitude.
ANYSHMEM_INLINE float largest_in(const Vector& vector, float largest) {
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kVectorValues; ++i) {
    const float magnitude = __builtin_fabsf(value_in(vector, i));
    largest = magnitude > largest ? magnitude : largest;
  }
  return largest;
}

/// On a GPU, neighbouring lanes hold the run's other vectors. The cpu device reads it again.
ANYSHMEM_DEVICE_INLINE float largest_in_run([[maybe_unused]] const Vector& own,
                                            [[maybe_unused]] const std::byte* run) {
  float largest = kLeastMagnitude;
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  largest = largest_in(own, largest);
  ANYSHMEM_UNROLL
  for (int distance = 1; distance < int(kRunVectors); distance *= 2) {
    largest = fmaxf(largest, __shfl_xor(largest, distance));
  }
#else
  for (unsigned i = 0; i < kRunVectors; ++i) {
    largest = largest_in(load_plain<Vector>(run + i * sizeof(Vector)), largest);
  }
#endif
  return largest;
}

struct Scale {
  float stored;
  float factor;

  ANYSHMEM_INLINE static Scale of(float largest, bool is_power_of_two) {
    const float exact = largest / kLargestFp8;
    if (!is_power_of_two) return {exact, kLargestFp8 / largest};
    const std::uint32_t exponent = (bit_cast<std::uint32_t>(exact) + 0x7fffffU) >> 23;
    return {bit_cast<float>(exponent << 23),
            exponent == 255 ? 0.0F : bit_cast<float>((254 - exponent) << 23)};
  }
};

ANYSHMEM_INLINE std::uint64_t quantize(const Vector& vector, float factor) {
  std::uint64_t bytes = 0;
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kVectorValues; i += 2) {
    const std::uint64_t pair =
        floats_to_fp8(value_in(vector, i) * factor, value_in(vector, i + 1) * factor);
    bytes |= pair << 8 * i;
  }
  return bytes;
}

}  // namespace anyshmem::detail::experts
