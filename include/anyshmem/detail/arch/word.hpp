// The units in which memory is moved.
#pragma once

#include <anyshmem/abi/annotations.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace anyshmem::detail {

struct alignas(16) Vector {
  std::uint32_t words[4];
};

/// The unsigned integer as wide as T.
template <class T>
using Bits = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

template <class To, class From>
ANYSHMEM_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

/// May stand for memory of any type. A memcpy would do that too, but nvcc then forgets the
/// alignment and moves single bytes.
template <class Word>
struct __attribute__((may_alias)) Aliased {
  Word word;
};

/// An ordinary load or store of an aligned word, whatever type the memory has.
template <class Word>
ANYSHMEM_INLINE Word load_plain(const void* from) {
  return static_cast<const Aliased<Word>*>(from)->word;
}

template <class Word>
ANYSHMEM_INLINE void store_plain(void* to, const Word& word) {
  static_cast<Aliased<Word>*>(to)->word = word;
}

ANYSHMEM_INLINE std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

template <class T = std::byte>
ANYSHMEM_INLINE T* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Rounds to nearest, ties to even. Every NaN becomes the one that NVIDIA's instruction gives.
ANYSHMEM_INLINE std::uint32_t round_to_bfloats(float low, float high) {
  const auto round = [](float value) {
    const auto bits = bit_cast<std::uint32_t>(value);
    const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
    return is_nan ? 0x7fffU : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
  };
  return round(low) | round(high) << 16;
}

template <class T>
ANYSHMEM_INLINE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

}  // namespace anyshmem::detail
