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

  /// In a batch of copies.
  [[nodiscard]] ANYSHMEM_BOTH static Errand copy(std::byte* to, const void* from,
                                                 std::uint32_t bytes) {
    return {to, 0, false, false, {}, 0, {address_of(from), bytes}};
  }
};

/// In pinned host memory. It holds one batch at a time.
struct Mailbox {
  static constexpr unsigned kCapacity = 1 << 14;
  /// Up to this, one waiting thread is quicker than a kernel.
  static constexpr unsigned kShortBatch = 4;
  /// In `posted`: the batch holds copies, in no order, between addresses that kernels reach.
  static constexpr std::uint64_t kCopies = std::uint64_t{1} << 62;
  /// In `posted`: a kernel is on its way, and waiting threads should leave the batch to it.
  static constexpr std::uint64_t kReserved = std::uint64_t{1} << 63;

  alignas(128) std::uint64_t posted;     ///< The batch's number, with its length in the high half.
  alignas(128) std::uint32_t done;       ///< The number of the last batch served.
  alignas(128) std::uint32_t heartbeat;  ///< Changes while a waiting thread looks here.
  /// How many of the library's kernels have looked here, for each stream that launches them.
  alignas(128) std::uint32_t started[2];
  alignas(128) Errand errands[kCapacity];
};

ANYSHMEM_INLINE unsigned batch_length(std::uint64_t posted) { return std::uint16_t(posted >> 32); }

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

template <class G>
ANYSHMEM_INLINE void run_copies(G group, const Mailbox& mailbox, unsigned count) {
  ANYSHMEM_NO_UNROLL
  for (unsigned i = 0; i < count; ++i) {
    const Errand errand = group.rank() == 0 ? read_errand(mailbox.errands[i]) : Errand{};
    std::byte* to = pointer_to(group.broadcast(address_of(errand.address)));
    const std::byte* from = pointer_to(group.broadcast(errand.data[0]));
    const auto bytes = unsigned(group.broadcast(errand.data[1]));
    if constexpr (std::is_same_v<G, Thread>) {
      copy_short<Source::kPeer>(group, to, from,
                                bytes);  // Slow, but every program holds this code.
    } else {
      copy<Source::kPeer>(group, to, from, bytes);
    }
  }
}

/// Runs a row of one errand per thread at a time. Rows are fetched in pairs, so that a put and its
/// signal take one trip across the bus. Returns whether this thread has fetched a value.
template <class G>
ANYSHMEM_INLINE bool run_errands(G group, Mailbox& mailbox, unsigned count, bool one_gpu) {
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
  return fetched;
}

/// Serves a claimed batch.
template <class G>
ANYSHMEM_INLINE void serve(G group, Mailbox& mailbox, std::uint64_t posted, bool one_gpu) {
  bool wrote_to_host = true;
  if ((posted & Mailbox::kCopies) != 0) {
    run_copies(group, mailbox, batch_length(posted));
  } else {
    wrote_to_host = run_errands(group, mailbox, batch_length(posted), one_gpu);
  }
  // Releases the effects to the host's load of `done`.
  device::fence(one_gpu && !wrote_to_host);
  group.sync();
  if (group.rank() == 0) device::store_relaxed(&mailbox.done, std::uint32_t(posted));
}

}  // namespace anyshmem::detail
