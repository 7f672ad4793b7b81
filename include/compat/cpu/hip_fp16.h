// IEEE binary16 on the cpu device.
#pragma once

#include <cstdint>

#include "detail/float16.hpp"
#include "hip_runtime.h"

namespace anyshmem::detail::cpu {

struct Binary16 {
  static constexpr std::uint32_t kRebias = (127 - 15) << 23;

  static std::uint16_t encode(float value) {
    const std::uint32_t sign = bit_cast<std::uint32_t>(value) >> 16 & 0x8000;
    return static_cast<std::uint16_t>(sign | encode_magnitude(std::fabs(value)));
  }

  static float decode(std::uint16_t bits) {
    const float magnitude = decode_magnitude(bits & 0x7fffU);
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }

 private:
  static std::uint32_t encode_magnitude(float value) {
    if (std::isnan(value)) return 0x7e00;
    if (value >= 65520) return 0x7c00;
    if (value < 0x1p-14F) return static_cast<std::uint32_t>(std::rint(value * 0x1p24F));
    const std::uint32_t bits = bit_cast<std::uint32_t>(value) - kRebias;
    return (bits + 0xfff + (bits >> 13 & 1)) >> 13;
  }

  static float decode_magnitude(std::uint32_t bits) {
    if (bits < 0x400) return static_cast<float>(bits) * 0x1p-24F;
    return bit_cast<float>(bits >= 0x7c00 ? bits << 13 | 0x7f800000 : (bits << 13) + kRebias);
  }
};

}  // namespace anyshmem::detail::cpu

ANYSHMEM_FLOAT16(__half, half, anyshmem::detail::cpu::Binary16)
using half = __half;
using half2 = __half2;
