// The atomics that not every processor has an instruction for: the addition of floating-point
// numbers, and all on 2 bytes. What is missing becomes a loop of compare-and-swap.
#pragma once

#include <anyshmem/detail/arch/arch.hpp>

namespace anyshmem::detail {

/// The sum of two halves, floats or doubles, as their bits.
template <class Word>
ANYSHMEM_INLINE Word float_sum(Word a, Word b) {
  if constexpr (sizeof(Word) == 2) {
    return device::float_to_half(device::half_to_float(a) + device::half_to_float(b));
  } else {
    using Float = std::conditional_t<sizeof(Word) == 4, float, double>;
    return bit_cast<Word>(bit_cast<Float>(a) + bit_cast<Float>(b));
  }
}

/// Replaces a word by `update` of it, and returns the old one. Two bytes change within their four.
template <class Word, class Update>
ANYSHMEM_INLINE Word update_atomically(Word* at, Update update) {
  using Whole = std::conditional_t<sizeof(Word) == 8, std::uint64_t, std::uint32_t>;
  const unsigned skipped = sizeof(Word) == 2 ? address_of(at) % sizeof(Whole) : 0;
  auto* whole = pointer_to<Whole>(address_of(at) - skipped);
  ANYSHMEM_NO_UNROLL
  for (Whole seen = device::load_relaxed(whole);;) {
    const Whole expected = seen;
    const auto old = Word(expected >> 8 * skipped);
    const Whole wanted = expected ^ Whole(Word(old ^ update(old))) << 8 * skipped;
    seen = device::atomic(AtomicOp::kCompareSwap, whole, wanted, expected);
    if (seen == expected) return old;
  }
}

template <class Word>
ANYSHMEM_INLINE Word add_float(Word* at, Word operand) {
  Word old = 0;
  if (device::add_float(at, operand, old)) return old;
  return update_atomically(at, [=](Word seen) { return float_sum(seen, operand); });
}

ANYSHMEM_INLINE std::uint16_t atomic_on_half(AtomicOp op, std::uint16_t* at,
                                             std::uint16_t operand) {
  if (op == AtomicOp::kFetch) return device::load_acquire(at);
  if (op == AtomicOp::kAddFloat) return add_float(at, operand);
  return update_atomically(at, [=](std::uint16_t /*seen*/) { return operand; });
}

}  // namespace anyshmem::detail
