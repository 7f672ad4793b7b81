#pragma once

#include <anyshmem/abi/command.hpp>

namespace anyshmem::detail::device {

/// An AtomicOp by the host compiler's own atomics. It acquires and releases.
template <class Word>
ANYSHMEM_INLINE Word builtin_atomic(AtomicOp op, Word* at, Word operand, Word expected) {
  constexpr int kOrder = __ATOMIC_ACQ_REL;
  switch (op) {
    case AtomicOp::kFetch: return __atomic_load_n(at, __ATOMIC_ACQUIRE);
    case AtomicOp::kSet: __atomic_store_n(at, operand, __ATOMIC_RELEASE); return 0;
    case AtomicOp::kSwap: return __atomic_exchange_n(at, operand, kOrder);
    case AtomicOp::kAdd: return __atomic_fetch_add(at, operand, kOrder);
    case AtomicOp::kAnd: return __atomic_fetch_and(at, operand, kOrder);
    case AtomicOp::kOr: return __atomic_fetch_or(at, operand, kOrder);
    case AtomicOp::kXor: return __atomic_fetch_xor(at, operand, kOrder);
    default:
      __atomic_compare_exchange_n(at, &expected, operand, false, kOrder, __ATOMIC_ACQUIRE);
      return expected;
  }
}

}  // namespace anyshmem::detail::device
