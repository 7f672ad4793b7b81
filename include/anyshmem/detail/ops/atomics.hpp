// Atomics. A program may wait by looping on them, so they take part in stall reports.
#pragma once

#include <anyshmem/detail/path/choice.hpp>

namespace anyshmem::detail {

/// Whether an atomic that has returned `old` left its word as it was.
ANYSHMEM_INLINE bool changed_nothing(const Atomic& operation, std::uint64_t old) {
  switch (operation.op) {
    case AtomicOp::kFetch: return true;
    case AtomicOp::kCompareSwap: return old != operation.expected || old == operation.operand;
    case AtomicOp::kSwap: return old == operation.operand;
    case AtomicOp::kAnd: return (old & operation.operand) == old;
    case AtomicOp::kOr: return (old | operation.operand) == old;
    default: return operation.operand == 0;
  }
}

/// Whether to sample an atomic as a poll. Unchecked kernels sample only the operations that
/// programs usually wait with.
ANYSHMEM_INLINE bool may_be_poll(const Atomic& operation) {
  const AtomicOp op = operation.op;
  return operation.fetches && (kChecked || op == AtomicOp::kFetch || op == AtomicOp::kCompareSwap ||
                               op == AtomicOp::kSwap || operation.operand == 0);
}

template <class G>
ANYSHMEM_INLINE std::uint64_t atomic(G group, Call call, const void* symmetric,
                                     const Atomic& operation, int pe) {
  if (!check_context(group, call) || !check_word(call, symmetric, operation.width)) return 0;
  const PeerAddress at = locate(group, call, symmetric, operation.width, pe);
  if (!at.valid()) return 0;
  const TraceScope traced(group, call, Activity::kAtomic, operation.width, at.pe);
  if constexpr (device::kIsGpu) {
    // An instruction of its own, so that a GPU need not wait for a value that the program ignores.
    const PeerAddress near = near_for_atomics(at);
    if (near.is_direct() && !may_be_poll(operation)) {
      return GroupAccess<G>::apply(near.direct(), operation);
    }
  }
  const std::uint64_t old = atomic_at(group, call, at, operation);
  if (!may_be_poll(operation)) return old;
  progress(job_of(call), call.name, changed_nothing(operation, old), [&] {
    const std::uint64_t what = unsigned{operation.width} << 8 | std::uint64_t(at.pe + 1) << 32;
    return ErrorRecord{Cause::kPollStalled, address_of(symmetric), 0, old, kAnyChange | what};
  });
  return old;
}

}  // namespace anyshmem::detail
