// bfloat16, the upper half of a float, on the cpu device.
#pragma once

#include <cstdint>

#include "detail/float16.hpp"
#include "hip_runtime.h"

namespace anyshmem::detail::cpu {

struct Brain16 {
  static std::uint16_t encode(float value) {
    if (std::isnan(value)) return 0x7fc0;
    const auto bits = bit_cast<std::uint32_t>(value);
    return static_cast<std::uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }

  static float decode(std::uint16_t bits) { return bit_cast<float>(std::uint32_t{bits} << 16); }
};

}  // namespace anyshmem::detail::cpu

ANYSHMEM_FLOAT16(__hip_bfloat16, bfloat16, anyshmem::detail::cpu::Brain16)
