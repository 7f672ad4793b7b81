// Shuffles and votes, all made from one exchange among the lanes of a wave.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <anyshmem/abi/cpu_kernel.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace anyshmem::detail::cpu {

/// Who takes part in an exchange: the lanes of `mask` that have not ended or, if `line` is set,
/// those that have come to that source line once no lane of the wave can go on.
struct Lanes {
  std::uint64_t mask = ~std::uint64_t{0};
  int line = 0;
};

struct Exchanged {
  std::uint64_t value;   ///< The source lane's, or the caller's own if that lane took no part.
  std::uint64_t ballot;  ///< The lanes whose value is not zero.
  std::uint64_t lanes;   ///< The lanes that took part.
};

ANYSHMEM_EXPORT Exchanged exchange(Lanes lanes, std::uint64_t value, unsigned source);
ANYSHMEM_EXPORT unsigned lane();

inline Lanes active(int line) { return {~std::uint64_t{0}, line}; }

/// A 32-bit mask of all ones means the whole wave at either width.
template <class Mask>
Lanes named(Mask mask) {
  if (sizeof(Mask) == 4 && static_cast<std::uint32_t>(mask) == ~std::uint32_t{0}) return {};
  return {static_cast<std::make_unsigned_t<Mask>>(mask)};
}

inline Exchanged vote(Lanes lanes, bool yes) { return exchange(lanes, yes ? 1 : 0, 0); }

template <class T>
T shuffle(Lanes lanes, T value, unsigned source) {
  static_assert(std::is_trivially_copyable_v<T>);
  auto* bytes = reinterpret_cast<unsigned char*>(&value);
  for (std::size_t at = 0; at < sizeof(T); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    const std::size_t size = sizeof(T) - at < sizeof(word) ? sizeof(T) - at : sizeof(word);
    std::memcpy(&word, bytes + at, size);
    word = exchange(lanes, word, source).value;
    std::memcpy(bytes + at, &word, size);
  }
  return value;
}

// The source lane of each shuffle, in a wave cut into sections of `width` lanes.
inline unsigned lane_at(unsigned index, unsigned width) {
  return (lane() & ~(width - 1)) | (index & (width - 1));
}
inline unsigned lane_up(unsigned delta, unsigned width) {
  const unsigned self = lane();
  return delta > (self & (width - 1)) ? self : self - delta;
}
inline unsigned lane_down(unsigned delta, unsigned width) {
  const unsigned self = lane();
  return delta >= width - (self & (width - 1)) ? self : self + delta;
}
inline unsigned lane_xor(unsigned bits, unsigned width) {
  const unsigned self = lane();
  return (self ^ bits) > (self | (width - 1)) ? self : self ^ bits;
}

inline int all(Exchanged votes) { return votes.ballot == votes.lanes ? 1 : 0; }
inline int any(Exchanged votes) { return votes.ballot != 0 ? 1 : 0; }

/// Calls `visit(lane, value)` for every lane that takes part.
template <class T, class Visit>
void for_each_lane(Lanes lanes, T value, Visit visit) {
  const std::uint64_t present = vote(lanes, true).lanes;
  for (std::uint64_t left = present; left != 0; left &= left - 1) {
    const auto source = static_cast<unsigned>(__builtin_ctzll(left));
    visit(source, shuffle({present}, value, source));
  }
}

template <class T>
std::uint64_t match(Lanes lanes, T value) {
  std::uint64_t equal = 0;
  for_each_lane(lanes, value, [&](unsigned source, T other) {
    if (std::memcmp(&other, &value, sizeof(T)) == 0) equal |= std::uint64_t{1} << source;
  });
  return equal;
}

template <class T, class Combine>
T reduce_lanes(Lanes lanes, T value, Combine combine) {
  T total = value;
  bool first = true;
  for_each_lane(lanes, value, [&](unsigned, T other) {
    total = first ? other : static_cast<T>(combine(total, other));
    first = false;
  });
  return total;
}

}  // namespace anyshmem::detail::cpu

#define ANYSHMEM_SHUFFLE(name, source)                                                   \
  template <class T>                                                                     \
  T name(T value, unsigned operand, unsigned width = anyshmem::detail::cpu::wave_size(), \
         int line = __builtin_LINE()) {                                                  \
    namespace cpu = anyshmem::detail::cpu;                                               \
    return cpu::shuffle(cpu::active(line), value, cpu::source(operand, width));          \
  }                                                                                      \
  template <class Mask, class T>                                                         \
  T name##_sync(Mask mask, T value, unsigned operand,                                    \
                unsigned width = anyshmem::detail::cpu::wave_size()) {                   \
    namespace cpu = anyshmem::detail::cpu;                                               \
    return cpu::shuffle(cpu::named(mask), value, cpu::source(operand, width));           \
  }
ANYSHMEM_SHUFFLE(__shfl, lane_at)
ANYSHMEM_SHUFFLE(__shfl_up, lane_up)
ANYSHMEM_SHUFFLE(__shfl_down, lane_down)
ANYSHMEM_SHUFFLE(__shfl_xor, lane_xor)
#undef ANYSHMEM_SHUFFLE

#define ANYSHMEM_VOTE(Result, name, result)                          \
  inline Result name(int predicate, int line = __builtin_LINE()) {   \
    namespace cpu = anyshmem::detail::cpu;                           \
    const auto votes = cpu::vote(cpu::active(line), predicate != 0); \
    return result;                                                   \
  }                                                                  \
  template <class Mask>                                              \
  Result name##_sync(Mask mask, int predicate) {                     \
    namespace cpu = anyshmem::detail::cpu;                           \
    const auto votes = cpu::vote(cpu::named(mask), predicate != 0);  \
    return result;                                                   \
  }
ANYSHMEM_VOTE(unsigned long long, __ballot, votes.ballot)
ANYSHMEM_VOTE(int, __all, cpu::all(votes))
ANYSHMEM_VOTE(int, __any, cpu::any(votes))
#undef ANYSHMEM_VOTE

#define ANYSHMEM_REDUCE(name, result)                                                   \
  template <class Mask, class T>                                                        \
  T __reduce_##name##_sync(Mask mask, T value) {                                        \
    namespace cpu = anyshmem::detail::cpu;                                              \
    return cpu::reduce_lanes(cpu::named(mask), value, [](T a, T b) { return result; }); \
  }
ANYSHMEM_REDUCE(add, a + b)
ANYSHMEM_REDUCE(min, b < a ? b : a)
ANYSHMEM_REDUCE(max, a < b ? b : a)
ANYSHMEM_REDUCE(and, (a & b))
ANYSHMEM_REDUCE(or, a | b)
ANYSHMEM_REDUCE(xor, a ^ b)
#undef ANYSHMEM_REDUCE

template <class T>
unsigned long long __match_any(T value, int line = __builtin_LINE()) {
  return anyshmem::detail::cpu::match(anyshmem::detail::cpu::active(line), value);
}
template <class Mask, class T>
unsigned long long __match_any_sync(Mask mask, T value) {
  return anyshmem::detail::cpu::match(anyshmem::detail::cpu::named(mask), value);
}

inline unsigned long long __activemask(int line = __builtin_LINE()) { return __ballot(1, line); }
inline unsigned __lane_id() { return anyshmem::detail::cpu::lane(); }
inline void __syncwarp() { anyshmem::detail::cpu::sync_wave(); }
template <class Mask>
void __syncwarp(Mask mask) {
  __ballot_sync(mask, 1);
}
