// The 8-bit formats and hip_bfloat16 convert as a model says, in kernels and on the host.
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp8.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "expect.hpp"

namespace {

/// A format as its specification describes it, with no operation on the bits of a float.
struct Model {
  __hip_fp8_interpretation_t name;
  int steps;  ///< In each binade.
  int bias;
  double largest;
  bool fnuz;

  [[nodiscard]] double value(int code) const {
    const int exponent = code % 128 / steps;
    const double fraction = static_cast<double>(code % steps) / steps;
    double magnitude =
        exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
    if (magnitude > largest) magnitude = name == __HIP_E5M2 && fraction == 0 ? INFINITY : NAN;
    if (fnuz && code == 128) return NAN;
    return code < 128 ? magnitude : -magnitude;
  }

  [[nodiscard]] int code(double real, bool saturate) const {
    const int sign = std::signbit(real) ? 128 : 0;
    const int nan = fnuz ? 128 : sign + 127;
    double magnitude = std::fabs(real);
    if (std::isnan(real)) return nan;
    if (saturate && std::isfinite(real)) magnitude = std::min(magnitude, largest);
    if (magnitude > largest) return name == __HIP_E5M2 ? sign + 124 : nan;
    int nearest = 0;
    for (int step = 64; step > 0; step /= 2) {
      if (value(nearest + step) <= magnitude) nearest += step;
    }
    if (value(nearest) < magnitude) {
      const double middle = (value(nearest) + value(nearest + 1)) / 2;
      if (magnitude > middle || (magnitude == middle && nearest % 2 == 1)) ++nearest;
    }
    return fnuz && nearest == 0 ? 0 : sign + nearest;
  }
};

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class Case>
__global__ void convert_all(Case* cases, std::size_t count) {
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) cases[i].convert();
}

/// Converts each case in a kernel and on the host, and checks both results.
template <class Case, class Check>
void on_both_sides(std::vector<Case> cases, Check check) {
  const auto copies = managed<Case>(cases.size());
  std::copy(cases.begin(), cases.end(), copies.get());
  convert_all<<<1, 64>>>(copies.get(), cases.size());
  finish_kernels();
  for (std::size_t i = 0; i < cases.size(); ++i) {
    cases[i].convert();
    check(cases[i]);
    check(copies[i]);
  }
}

struct Encoding {
  __hip_fp8_interpretation_t format;
  __hip_saturation_t saturation;
  double wide;
  float narrow;
  unsigned short bits;  ///< Of a half, and of a bfloat16.
  int codes[4];

  /// The second of each pair is a one, which shows the order.
  __host__ __device__ void convert() {
    codes[0] = __hip_cvt_double2_to_fp8x2({wide, 1}, saturation, format);
    codes[1] = __hip_cvt_float2_to_fp8x2({narrow, 1}, saturation, format);
    codes[2] = __hip_cvt_halfraw2_to_fp8x2({bits, 0x3c00}, saturation, format);
    codes[3] = __hip_cvt_bfloat16raw2_to_fp8x2({bits, 0x3f80}, saturation, format);
  }
};

/// Every code, every boundary of rounding and its neighbours, the extremes, and random values.
std::vector<double> hard_values(const Model& model) {
  std::vector<double> values = {std::numeric_limits<double>::denorm_min(),
                                std::numeric_limits<float>::denorm_min(),
                                std::numeric_limits<float>::max(), INFINITY, NAN};
  for (int code = 0; code < 128 && model.value(code) <= model.largest; ++code) {
    const double value = model.value(code);
    const double gap = std::ldexp(1. / model.steps, std::max(code / model.steps, 1) - model.bias);
    for (const double point : {value, value + gap / 2}) {
      const auto narrow = static_cast<float>(point);
      values.insert(values.end(), {point, std::nextafter(point, 0), std::nextafter(point, 1e9),
                                   std::nextafter(narrow, 0.F), std::nextafter(narrow, 1e9F)});
    }
  }
  std::mt19937 random(model.name);
  std::uniform_real_distribution<double> exponent(-80, 20);
  while (values.size() < 32768) values.push_back(std::exp2(exponent(random)));
  for (std::size_t i = 0; i < 32768; ++i) values.push_back(-values[i]);
  return values;
}

void check_encoding(const Model& model, __hip_saturation_t saturation) {
  std::vector<Encoding> cases;
  for (const double value : hard_values(model)) {
    // There are as many cases as 16-bit values.
    const auto bits = static_cast<unsigned short>(cases.size());
    cases.push_back({model.name, saturation, value, static_cast<float>(value), bits, {}});
  }
  const int one = model.code(1, true);
  on_both_sides(cases, [&](const Encoding& c) {
    const double sign = c.bits < 0x8000 ? 1 : -1;
    const double reals[] = {c.wide, c.narrow, std::copysign(__half2float(__half_raw{c.bits}), sign),
                            std::copysign(__bfloat162float(__hip_bfloat16_raw{c.bits}), sign)};
    for (int i = 0; i < 4; ++i) {
      const int expected = model.code(reals[i], saturation == __HIP_SATFINITE) + 256 * one;
      if (c.codes[i] != expected) printf("format %d, type %d: %a\n", int{c.format}, i, reals[i]);
      EXPECT(c.codes[i] == expected);
    }
  });
}

template <class One, class Two, class Four>
struct Decoding {
  int code;
  double wide;
  float reals[6];
  int whole;
  signed char small;
  unsigned long natural;
  bool truth;
  unsigned codes[7];

  __host__ __device__ void convert() {
    One one;
    one.__x = static_cast<__hip_fp8_storage_t>(code);
    Two two;
    two.__x = static_cast<__hip_fp8x2_storage_t>(code << 8);
    Four four;
    four.__x = static_cast<unsigned>(code) << 16;
    const float real = one;
    const __half narrow = one;
    const __hip_bfloat16 brain = one;
    const float2 pair = two;
    const __half2 halves = two;
    const float4 quad = four;
    wide = one;
    reals[1] = real;
    reals[2] = __half2float(narrow);
    reals[3] = __bfloat162float(brain);
    reals[4] = pair.y;
    reals[5] = __half2float(halves.y);
    reals[0] = quad.z;
    whole = one;
    small = one;
    natural = one;
    truth = one;
    codes[0] = One(real).__x;
    codes[1] = One(narrow).__x;
    codes[2] = One(brain).__x;
    codes[3] = Two(pair).__x >> 8;
    codes[4] = Four(quad).__x >> 16;
    codes[5] = Four(halves, __half2(halves.x, halves.x)).__x >> 24;
    codes[6] = One(code * 300).__x;
  }
};

template <class One, class Two, class Four>
void check_format(const Model& model) {
  static_assert(sizeof(One) == 1 && sizeof(Two) == 2 && sizeof(Four) == 4);
  static_assert(std::is_trivial_v<One> && std::is_trivial_v<Two> && std::is_trivial_v<Four>);
  check_encoding(model, __HIP_NOSAT);
  check_encoding(model, __HIP_SATFINITE);

  std::vector<Decoding<One, Two, Four>> cases(256);
  for (int code = 0; code < 256; ++code) cases[code].code = code;
  on_both_sides(cases, [&](const auto& c) {
    const double value = model.value(c.code);
    for (const double real : c.reals) EXPECT(same(real, value));
    EXPECT(same(c.wide, std::clamp(value, -model.largest, model.largest)));
    const double whole = std::isnan(value) ? 0 : std::trunc(value);
    EXPECT(c.whole == std::clamp<double>(whole, INT32_MIN, INT32_MAX));
    EXPECT(c.small == std::clamp<double>(whole, -128, 127));
    EXPECT(static_cast<double>(c.natural) == std::clamp(whole, 0., 0x1p64));
    EXPECT(c.truth == (value != 0));
    for (int i = 0; i < 6; ++i) EXPECT(same(model.value(static_cast<int>(c.codes[i])), value));
    EXPECT(static_cast<int>(c.codes[6]) == model.code(c.code * 300, true));
  });
}

struct Shortening {
  float value;
  float nearest;
  float truncated;
  float computed;

  __host__ __device__ void convert() {
    nearest = hip_bfloat16(value);
    truncated = hip_bfloat16(value, hip_bfloat16::truncate);
    hip_bfloat16 three(2.F);
    ++three;
    computed = -(hip_bfloat16(value) * three);
  }
};

/// A normal bfloat16 has 8 significant bits.
float shortened(float value, bool to_nearest) {
  int exponent = 0;
  const float scaled = std::frexp(value, &exponent) * 256;
  return std::ldexp(to_nearest ? std::nearbyint(scaled) : std::trunc(scaled), exponent - 8);
}

void check_bfloat16() {
  std::vector<Shortening> cases;
  for (int quarter = -2048; quarter <= 2048; ++quarter) {
    const float value = static_cast<float>(quarter) / 4;
    for (const float near : {value, value * (1 - 0x1p-23F), value * (1 + 0x1p-23F)}) {
      cases.push_back({near, 0, 0, 0});
    }
  }
  // This NaN has all of its payload in the half that is lost.
  const float low_nan = anyshmem::detail::compat::bit_cast<float>(0x7f800001);
  for (const float value : {std::numeric_limits<float>::max(), INFINITY, NAN, low_nan}) {
    cases.push_back({value, 0, 0, 0});
  }
  on_both_sides(cases, [](const Shortening& c) {
    EXPECT(same(c.nearest, shortened(c.value, true)));
    EXPECT(same(c.truncated, shortened(c.value, false)));
    EXPECT(same(c.computed, -shortened(c.nearest * 3, true)));
  });
}

}  // namespace

#define TYPES(name) __hip_fp8_##name, __hip_fp8x2_##name, __hip_fp8x4_##name

int main() {
  check_format<TYPES(e4m3)>({__HIP_E4M3, 8, 7, 448, false});
  check_format<TYPES(e5m2)>({__HIP_E5M2, 4, 15, 57344, false});
  check_format<TYPES(e4m3_fnuz)>({__HIP_E4M3_FNUZ, 8, 8, 240, true});
  check_format<TYPES(e5m2_fnuz)>({__HIP_E5M2_FNUZ, 4, 16, 57344, true});
  check_bfloat16();
}
