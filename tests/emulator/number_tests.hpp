// 16-bit floats, vectors and bit intrinsics.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include <cmath>

#include "support.hpp"

namespace emulator_test {

/// Checks every finite value, and both sides of every midpoint between two.
template <class T>
void check_rounding(std::uint16_t infinity) {
  const auto bits = [](auto value) { return T(value).__x; };
  for (std::uint16_t low = 0; low + 1 < infinity; ++low) {
    const double a = cpu::from_bits<T>(low);
    const double b = cpu::from_bits<T>(low + 1);
    const double middle = (a + b) / 2;
    VERIFY(a < b && bits(a) == low && bits(-a) == (low | 0x8000));
    VERIFY(bits(static_cast<float>(middle)) == low + low % 2);
    VERIFY(bits(std::nextafter(middle, a)) == low && bits(std::nextafter(middle, b)) == low + 1);
  }
  VERIFY(bits(1e300) == infinity && std::isinf(float{cpu::from_bits<T>(infinity)}));
  VERIFY(__hisnan(T(NAN)));
}

TEST(Numbers, SixteenBitFloatsRoundToNearestEven) {
  check_rounding<__half>(0x7c00);
  check_rounding<__hip_bfloat16>(0x7f80);
  EXPECT_EQ(__half2float(__ushort_as_half(0x3c00)), 1);
  EXPECT_EQ(__half2float(__ushort_as_half(1)), 0x1p-24F);
  EXPECT_EQ(__half2float(__float2half(65519)), 65504);
  EXPECT_EQ(__bfloat16_as_ushort(__float2bfloat16(1)), 0x3f80);
}

TEST(Numbers, SixteenBitFloatsCompute) {
  static_assert(std::is_trivial_v<__half> && sizeof(__half) == 2 && sizeof(__hip_bfloat162) == 4);
  __half sum = 0;
  run(2, 8, [&] { atomicAdd(&sum, __float2half(0.25F)); });
  sum += 1;
  VERIFY(sum == __half(5) && -sum < sum && sum * 2.0F == 10);
  VERIFY(__hadd(__half(2048), __half(1)) == 2048);
  const __hip_bfloat162 pair = __floats2bfloat162_rn(2, 3);
  VERIFY(__bfloat1622float2(__hfma2(pair, pair, pair)) == make_float2(6, 12));
}

TEST(Numbers, VectorsComputeByElement) {
  static_assert(alignof(float4) == 16 && alignof(uchar4) == 4 && sizeof(int3) == 12);
  float4 v = make_float4(1, 2, 3, 4);
  v += 2 * v - 1;
  VERIFY(v == make_float4(2, 5, 8, 11) && -v != v);
}

TEST(Numbers, IntrinsicsHandleTheirEdges) {
  VERIFY(__clz(0) == 32 && __ffs(0) == 0 && __ffsll(1ULL << 63) == 64);
  VERIFY(__brev(3) == 0xc0000000 && __umul64hi(~0ULL, 4) == 3);
  VERIFY(__funnelshift_r(0x10, 1, 4) == 0x10000001 && __funnelshift_l(1U << 31, 1, 1) == 3);
  VERIFY(__float2int_rn(2.5F) == 2 && __float2int_rz(1e20F) == INT32_MAX);
  VERIFY(min(3, 2U) == 2 && max(NAN, 1.0) == 1 && rsqrtf(4) == 0.5F && __expf(0) == 1);
}

}  // namespace emulator_test
