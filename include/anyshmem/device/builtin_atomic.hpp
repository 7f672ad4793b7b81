#pragma once

#include <anyshmem/core/command.hpp>

namespace anyshmem::detail::device {

/// An AtomicOp by the compiler's own atomics, for the devices that have them.
template <int kOrder, class Word>
ANYSHMEM_INLINE Word builtin_atomic(AtomicOp op, Word* at, Word operand, Word expected) {
  constexpr int kStoreOrder = kOrder == __ATOMIC_RELAXED ? kOrder : __ATOMIC_RELEASE;
  constexpr int kLoadOrder = kOrder == __ATOMIC_RELAXED ? kOrder : __ATOMIC_ACQUIRE;
  switch (op) {
    case AtomicOp::kFetch: return __atomic_load_n(at, __ATOMIC_ACQUIRE);
    case AtomicOp::kSet: __atomic_store_n(at, operand, kStoreOrder); return 0;
    case AtomicOp::kSwap: return __atomic_exchange_n(at, operand, kOrder);
    case AtomicOp::kAdd: return __atomic_fetch_add(at, operand, kOrder);
    case AtomicOp::kAnd: return __atomic_fetch_and(at, operand, kOrder);
    case AtomicOp::kOr: return __atomic_fetch_or(at, operand, kOrder);
    case AtomicOp::kXor: return __atomic_fetch_xor(at, operand, kOrder);
    default:
      __atomic_compare_exchange_n(at, &expected, operand, false, kOrder, kLoadOrder);
      return expected;
  }
}

}  // namespace anyshmem::detail::device
