// The loop in which the library waits, unless for a word of a round, and its part in the loops that
// programs make of atomics.
#pragma once

#include <anyshmem/core/span.hpp>

namespace anyshmem::detail {

/// Calls `ready` until it returns true. Returns false if the job has failed instead. `stalled`
/// gives the Problem to report; a quick wait never calls it.
template <class Ready, class Stalled>
ANYSHMEM_INLINE bool spin(Call call, Ready ready, Stalled stalled) {
  SlowWait wait;
  ANYSHMEM_NO_UNROLL
  for (unsigned tries = 0; !ready();) {
    if (!kWatched || tries < kEagerTries) {
      ++tries;
      device::relax();
      continue;
    }
    if (tries == kEagerTries) {
      ++tries;
      wait = {job_of(call), call.name, {}, 0, 0};
    }
    wait.problem = stalled();
    if (!idle(&wait)) return false;
  }
  return true;
}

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

/// Follows every atomic. Unchecked kernels watch only those of which waits are usually made.
ANYSHMEM_INLINE void attend_atomic(Call call, const void* symmetric, int pe,
                                   const Atomic& operation, std::uint64_t old) {
  const AtomicOp op = operation.op;
  const bool is_usual = op == AtomicOp::kFetch || op == AtomicOp::kCompareSwap ||
                        op == AtomicOp::kSwap || operation.operand == 0;
  if (!operation.fetches || !(kChecked || is_usual)) return;
  attend(job_of(call), call.name, changed_nothing(operation, old), [&] {
    return Problem{Cause::kPollStalled, address_of(symmetric), 0, old,
                   kAnyChange | unsigned{operation.width} << 8 | std::uint64_t(pe + 1) << 32};
  });
}

}  // namespace anyshmem::detail
