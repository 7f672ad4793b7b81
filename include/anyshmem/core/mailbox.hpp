// Small writes and atomics that the host asks its GPU to perform.
//
// Atomics are atomic against each other only if one processor performs them all, so the host and
// the proxy post theirs here. A kernel of the library serves a batch; when waiting kernels leave no
// room for that, one of the waiting threads does.
#pragma once

#include <anyshmem/core/access.hpp>
#include <anyshmem/core/problem.hpp>

namespace anyshmem::detail {

struct alignas(16) Errand {
  std::byte* address;
  std::uint32_t phase;  ///< Rises along a batch. A phase takes effect before the next begins.
  bool is_atomic;
  bool fetches;
  AtomicOp op;
  std::uint8_t bytes;
  std::uint64_t data[2];  ///< A payload; or operand and expected value in, the old value out.
};

/// In pinned host memory. It holds one batch at a time.
struct Mailbox {
  static constexpr unsigned kCapacity = 1 << 14;
  /// Up to this, one waiting thread is quicker than a kernel.
  static constexpr unsigned kShortBatch = 4;

  alignas(128) std::uint64_t posted;     ///< The batch's number, with its length in the high half.
  alignas(128) std::uint32_t done;       ///< The number of the last batch served.
  alignas(128) std::uint32_t heartbeat;  ///< Changes while a waiting thread looks here.
  /// How many of the library's kernels have looked here, for each stream that launches them.
  alignas(128) std::uint32_t started[2];
  alignas(128) Errand errands[kCapacity];
};

/// Whoever wins this serves the batch.
ANYSHMEM_INLINE bool claim(Vigil& vigil, std::uint32_t batch) {
  return device::atomic(AtomicOp::kCompareSwap, &vigil.batches_claimed, batch, batch - 1) ==
         batch - 1;
}

ANYSHMEM_INLINE Errand read_errand(const Errand& posted) {
  const auto* halves = reinterpret_cast<const Vector*>(&posted);
  return bit_cast<Errand>(VectorPair{device::load_fresh(halves), device::load_fresh(halves + 1)});
}

ANYSHMEM_INLINE void run_errand(const Errand& errand, Errand& posted) {
  if (errand.is_atomic) {
    const std::uint64_t old = apply(
        Thread{}, errand.address, {errand.op, errand.bytes, true, errand.data[0], errand.data[1]});
    if (errand.fetches) device::store_relaxed(&posted.data[0], old);
    return;
  }
  const auto store = [&](auto word) {
    using Word = decltype(word);
    ANYSHMEM_NO_UNROLL
    for (unsigned at = 0; at < errand.bytes; at += sizeof(Word)) {
      const std::uint64_t half = at < 8 ? errand.data[0] : errand.data[1];
      device::store_relaxed(reinterpret_cast<Word*>(errand.address + at), Word(half >> at % 8 * 8));
    }
  };
  with_widest_word(unsigned(address_of(errand.address)) | errand.bytes, store);
}

/// Serves a claimed batch, a row of one errand per thread at a time. Rows are fetched in pairs, so
/// that a put and its signal take one trip across the bus.
template <class G>
ANYSHMEM_INLINE void serve(G group, Mailbox& mailbox, std::uint64_t posted, bool one_gpu) {
  const auto count = unsigned(posted >> 32);
  std::uint32_t phase = 0;
  bool fetched = false;
  // Ranks run backwards, so that rank 0 has the row's last errand and can tell its phase.
  const unsigned place = group.size() - 1 - group.rank();
  Errand errand{};
  Errand next{};
  ANYSHMEM_NO_UNROLL
  for (unsigned row = 0, odd = 0; row < count; row += group.size(), odd ^= 1) {
    const unsigned last = smaller(row + group.size(), count) - 1;
    const unsigned mine = row + place;
    if (odd != 0) {
      errand = next;
    } else {
      errand = read_errand(mailbox.errands[smaller(mine, count - 1)]);
      if (last + 1 < count)
        next = read_errand(mailbox.errands[smaller(mine + group.size(), count - 1)]);
    }
    const auto last_phase = std::uint32_t(group.broadcast(errand.phase));
    for (;; ++phase) {
      if (errand.phase == phase && mine <= last) run_errand(errand, mailbox.errands[mine]);
      if (phase == last_phase) break;
      device::fence(one_gpu);
      group.sync();
    }
    fetched = fetched || errand.fetches;
  }
  // Releases the effects, and any old values in host memory, to the host's load of `done`.
  device::fence(one_gpu && !fetched);
  group.sync();
  if (group.rank() == 0) device::store_relaxed(&mailbox.done, std::uint32_t(posted));
}

}  // namespace anyshmem::detail
