// Converts between the four 8-bit floating-point formats and float or double. The results are those
// of HIP's own conversions in software, except below 2^-69. There HIP shifts by more than a word's
// width, and can give any code instead of zero.
#pragma once

#include <cstdint>
#include <type_traits>

#include "bits.h"

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };

using __hip_fp8_storage_t = unsigned char;
using __hip_fp8x2_storage_t = unsigned short;
using __hip_fp8x4_storage_t = unsigned;

namespace anyshmem::detail::compat {

/// The layout of float or double.
template <class Real>
struct Ieee {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int kFraction = sizeof(Real) == 4 ? 23 : 52;
  static constexpr int kBias = sizeof(Real) == 4 ? 127 : 1023;
  static constexpr Bits kOne = Bits{1} << kFraction;
  static constexpr Bits kInfinity = kOne * (2 * kBias + 1);
  static constexpr Bits kSign = kInfinity + kOne;
};

/// OCP's formats have signed zeros and NaNs, and E5M2 has infinities. The FNUZ formats have no
/// infinity, and their one NaN takes the place of the negative zero.
class Fp8Format {
 public:
  __host__ __device__ explicit Fp8Format(__hip_fp8_interpretation_t name)
      : fnuz_(name == __HIP_E4M3_FNUZ || name == __HIP_E5M2_FNUZ),
        has_infinity_(name == __HIP_E5M2),
        fraction_(name == __HIP_E4M3 || name == __HIP_E4M3_FNUZ ? 3 : 2),
        bias_((fraction_ == 3 ? 7 : 15) + (fnuz_ ? 1 : 0)),
        largest_(fnuz_ ? 0x7f : (has_infinity_ ? 0x7b : 0x7e)) {}

  [[nodiscard]] __host__ __device__ bool is_nan(unsigned code) const {
    return fnuz_ ? code == kSign : (code & ~kSign) > largest_ + (has_infinity_ ? 1 : 0);
  }

  /// Rounds to nearest, ties to even. Whatever exceeds the largest number overflows, even if it
  /// would round to that. Only finite values saturate.
  template <class Real>
  [[nodiscard]] __host__ __device__ __hip_fp8_storage_t encode(Real value, bool saturate) const {
    using Wide = Ieee<Real>;
    const auto bits = bit_cast<typename Wide::Bits>(value);
    const auto magnitude = bits & ~Wide::kSign;
    const unsigned sign = bits == magnitude ? 0 : kSign;
    unsigned code = fnuz_ ? kSign : sign | 0x7f;
    if (magnitude <= widen<Real>(largest_)) {
      code = round<Real>(magnitude);
      if (code != 0 || !fnuz_) code |= sign;
    } else if (magnitude < Wide::kInfinity && saturate) {
      code = sign | largest_;
    } else if (magnitude <= Wide::kInfinity && has_infinity_) {
      code = sign | (largest_ + 1);
    }
    return static_cast<__hip_fp8_storage_t>(code);
  }

  template <class Real>
  [[nodiscard]] __host__ __device__ Real decode(unsigned code) const {
    using Wide = Ieee<Real>;
    if (is_nan(code)) return bit_cast<Real>(Wide::kInfinity + 1);
    const unsigned magnitude = code & ~kSign;
    const unsigned smallest_normal = 1U << fraction_;
    Real value = bit_cast<Real>(magnitude > largest_ ? Wide::kInfinity : widen<Real>(magnitude));
    if (magnitude < smallest_normal) {
      value = bit_cast<Real>(widen<Real>(smallest_normal + magnitude)) -
              bit_cast<Real>(widen<Real>(smallest_normal));
    }
    return code == magnitude ? value : -value;
  }

 private:
  static constexpr unsigned kSign = 0x80;

  /// The bits of the Real that equals a positive normal number.
  template <class Real, class Wide = Ieee<Real>, class Bits = typename Wide::Bits>
  [[nodiscard]] __host__ __device__ Bits widen(unsigned code) const {
    return (Bits{code} << (Wide::kFraction - fraction_)) + Wide::kOne * (Wide::kBias - bias_);
  }

  /// The code that is nearest to a magnitude within the format's range.
  template <class Real, class Bits>
  [[nodiscard]] __host__ __device__ unsigned round(Bits magnitude) const {
    using Wide = Ieee<Real>;
    // Binades count from that of the smallest normal number. Each one below it loses one more bit.
    const int binade = static_cast<int>(magnitude >> Wide::kFraction) - Wide::kBias + bias_ - 1;
    const int lost = Wide::kFraction - fraction_ - (binade < 0 ? binade : 0);
    if (lost > Wide::kFraction + 1) return 0;
    const Bits significand = Wide::kOne | (magnitude & (Wide::kOne - 1));
    const Bits rounding = (Bits{1} << (lost - 1)) - 1 + (significand >> lost & 1);
    // The significand's leading one, and any carry, add to the exponent.
    return static_cast<unsigned>((significand + rounding) >> lost) +
           (static_cast<unsigned>(binade < 0 ? 0 : binade) << fraction_);
  }

  bool fnuz_;
  bool has_infinity_;
  int fraction_;
  int bias_;
  unsigned largest_;  ///< The code of the largest finite number.
};

}  // namespace anyshmem::detail::compat
