// The types and conversions of <hip/hip_fp8.h>. In a pair or a group of four, the first value has
// the lowest byte.
#pragma once

#include <type_traits>

#include "fp8_codes.h"

#define HIP_FP8_TYPE_OCP 1
#define HIP_FP8_TYPE_FNUZ 1

namespace anyshmem::detail::compat {

__host__ __device__ inline float exactly(float value) { return value; }
__host__ __device__ inline double exactly(double value) { return value; }
__host__ __device__ inline float exactly(__hip_bfloat16_raw value) {
  return bit_cast<float>(std::uint32_t{value.x} << 16);
}
/// NVIDIA's conversion drops the sign of a NaN, which OCP's formats keep.
__host__ __device__ inline float exactly(__half_raw value) {
  const auto magnitude = bit_cast<std::uint32_t>(__half2float(__half(value))) & 0x7fffffffU;
  return bit_cast<float>(magnitude | (value.x & 0x8000U) << 16);
}

}  // namespace anyshmem::detail::compat

#define ANYSHMEM_TO_FP8(name, One, Two)                                              \
  __host__ __device__ inline __hip_fp8_storage_t __hip_cvt_##name##_to_fp8(          \
      One value, __hip_saturation_t saturation, __hip_fp8_interpretation_t format) { \
    namespace compat = anyshmem::detail::compat;                                     \
    return compat::Fp8Format(format).encode(compat::exactly(value),                  \
                                            saturation == __HIP_SATFINITE);          \
  }                                                                                  \
  __host__ __device__ inline __hip_fp8x2_storage_t __hip_cvt_##name##2_to_fp8x2(     \
      Two pair, __hip_saturation_t saturation, __hip_fp8_interpretation_t format) {  \
    return static_cast<__hip_fp8x2_storage_t>(                                       \
        __hip_cvt_##name##_to_fp8(One{pair.x}, saturation, format) |                 \
        __hip_cvt_##name##_to_fp8(One{pair.y}, saturation, format) << 8);            \
  }
ANYSHMEM_TO_FP8(float, float, float2)
ANYSHMEM_TO_FP8(double, double, double2)
ANYSHMEM_TO_FP8(halfraw, __half_raw, __half2_raw)
ANYSHMEM_TO_FP8(bfloat16raw, __hip_bfloat16_raw, __hip_bfloat162_raw)
#undef ANYSHMEM_TO_FP8

__host__ __device__ inline __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t code,
                                                               __hip_fp8_interpretation_t format) {
  const anyshmem::detail::compat::Fp8Format codes(format);
  if (codes.is_nan(code)) return {0x7c01};
  return __float2half(codes.decode<float>(code));
}

__host__ __device__ inline __half2_raw __hip_cvt_fp8x2_to_halfraw2(
    __hip_fp8x2_storage_t codes, __hip_fp8_interpretation_t format) {
  return {__hip_cvt_fp8_to_halfraw(static_cast<__hip_fp8_storage_t>(codes), format).x,
          __hip_cvt_fp8_to_halfraw(static_cast<__hip_fp8_storage_t>(codes >> 8), format).x};
}

namespace anyshmem::detail::compat {

/// What the types of one format share. Their constructors saturate.
template <__hip_fp8_interpretation_t kFormat>
struct Fp8Traits {
  static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
  static constexpr __hip_fp8_interpretation_t __default_interpret = kFormat;

 protected:
  template <class T>
  __host__ __device__ static unsigned encode(T value) {
    return Fp8Format(kFormat).encode(exactly(value), true);
  }
  template <class One, class Pair>
  __host__ __device__ static unsigned encode_pair(const Pair& pair) {
    return encode(static_cast<One>(pair.x)) | encode(static_cast<One>(pair.y)) << 8;
  }
  template <class Real = float>
  __host__ __device__ static Real decode(unsigned codes, int index = 0) {
    return Fp8Format(kFormat).template decode<Real>(codes >> 8 * index & 0xff);
  }
};

template <__hip_fp8_interpretation_t kFormat>
struct Fp8 : Fp8Traits<kFormat> {
  Fp8() = default;
  __host__ __device__ Fp8(float value) : __x(Fp8::encode(value)) {}
  __host__ __device__ Fp8(double value) : __x(Fp8::encode(value)) {}
  __host__ __device__ Fp8(__half value) : __x(Fp8::encode(static_cast<__half_raw>(value))) {}
  __host__ __device__ Fp8(__hip_bfloat16 value)
      : __x(Fp8::encode(static_cast<__hip_bfloat16_raw>(value))) {}
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  __host__ __device__ Fp8(Integer value) : Fp8(static_cast<float>(value)) {}

  __host__ __device__ operator float() const { return Fp8::decode(__x); }
  /// In HIP this one conversion turns an infinity into the largest number, whose code precedes it.
  __host__ __device__ operator double() const {
    const bool infinite = kFormat == __HIP_E5M2 && (__x & 0x7f) == 0x7c;
    return Fp8::template decode<double>(infinite ? __x - 1 : __x);
  }
  __host__ __device__ operator __half() const { return __hip_cvt_fp8_to_halfraw(__x, kFormat); }
  __host__ __device__ operator __hip_bfloat16() const { return __float2bfloat16(Fp8::decode(__x)); }
  __host__ __device__ operator bool() const { return Fp8::decode(__x) != 0; }

  /// Rounds toward zero and saturates. A NaN becomes 0.
  template <class Integer,
            class = std::enable_if_t<std::is_integral_v<Integer> && !std::is_same_v<Integer, bool>>>
  __host__ __device__ operator Integer() const {
    constexpr int kBits = 8 * sizeof(Integer) - (std::is_signed_v<Integer> ? 1 : 0);
    constexpr auto kMost = static_cast<Integer>(~0ULL >> (64 - kBits));
    constexpr auto kLeast = static_cast<Integer>(~kMost);
    if (Fp8Format(kFormat).is_nan(__x)) return 0;
    const float value = Fp8::decode(__x);
    if (value >= static_cast<float>(kMost)) return kMost;
    return value <= static_cast<float>(kLeast) ? kLeast : static_cast<Integer>(value);
  }

  __hip_fp8_storage_t __x;
};

template <__hip_fp8_interpretation_t kFormat>
struct Fp8x2 : Fp8Traits<kFormat> {
  Fp8x2() = default;
  __host__ __device__ Fp8x2(float2 pair) : __x(Fp8x2::template encode_pair<float>(pair)) {}
  __host__ __device__ Fp8x2(double2 pair) : __x(Fp8x2::template encode_pair<double>(pair)) {}
  __host__ __device__ Fp8x2(const __half2& pair)
      : __x(Fp8x2::template encode_pair<__half_raw>(pair)) {}
  __host__ __device__ Fp8x2(const __hip_bfloat162& pair)
      : __x(Fp8x2::template encode_pair<__hip_bfloat16_raw>(pair)) {}

  __host__ __device__ operator float2() const {
    return {Fp8x2::decode(__x, 0), Fp8x2::decode(__x, 1)};
  }
  __host__ __device__ operator __half2() const { return __hip_cvt_fp8x2_to_halfraw2(__x, kFormat); }

  __hip_fp8x2_storage_t __x;
};

template <__hip_fp8_interpretation_t kFormat>
struct Fp8x4 : Fp8Traits<kFormat> {
  Fp8x4() = default;
  /// Takes a float4 or a double4. CUDA 13 warns of every mention of the second.
  template <class Four, class = std::enable_if_t<std::is_floating_point_v<decltype(Four::w)>>>
  __host__ __device__ Fp8x4(const Four& four)
      : __x(Fp8x4::encode(four.x) | Fp8x4::encode(four.y) << 8 | Fp8x4::encode(four.z) << 16 |
            Fp8x4::encode(four.w) << 24) {}
  __host__ __device__ Fp8x4(const __half2& low, const __half2& high) : __x(join(low, high)) {}
  __host__ __device__ Fp8x4(const __hip_bfloat162& low, const __hip_bfloat162& high)
      : __x(join(low, high)) {}

  __host__ __device__ operator float4() const {
    return {Fp8x4::decode(__x, 0), Fp8x4::decode(__x, 1), Fp8x4::decode(__x, 2),
            Fp8x4::decode(__x, 3)};
  }

  __hip_fp8x4_storage_t __x;

 private:
  /// HIP gives the pair that it calls `low` the upper half.
  __host__ __device__ static unsigned join(Fp8x2<kFormat> low, Fp8x2<kFormat> high) {
    return unsigned{low.__x} << 16 | high.__x;
  }
};

}  // namespace anyshmem::detail::compat

// They are structs, as in HIP, so that other headers can declare them ahead.
#define ANYSHMEM_FP8_TYPES(name, format)                                \
  struct __hip_fp8_##name : anyshmem::detail::compat::Fp8<format> {     \
    using Fp8::Fp8;                                                     \
  };                                                                    \
  struct __hip_fp8x2_##name : anyshmem::detail::compat::Fp8x2<format> { \
    using Fp8x2::Fp8x2;                                                 \
  };                                                                    \
  struct __hip_fp8x4_##name : anyshmem::detail::compat::Fp8x4<format> { \
    using Fp8x4::Fp8x4;                                                 \
  };
ANYSHMEM_FP8_TYPES(e4m3, __HIP_E4M3)
ANYSHMEM_FP8_TYPES(e5m2, __HIP_E5M2)
ANYSHMEM_FP8_TYPES(e4m3_fnuz, __HIP_E4M3_FNUZ)
ANYSHMEM_FP8_TYPES(e5m2_fnuz, __HIP_E5M2_FNUZ)
#undef ANYSHMEM_FP8_TYPES
