// Serves the mailbox. A kernel of the library serves a batch; when waiting kernels leave no room
// for that, one of the waiting threads does.
#pragma once

#include <anyshmem/abi/mailbox.hpp>
#include <anyshmem/abi/report.hpp>
#include <anyshmem/detail/base/access.hpp>

namespace anyshmem::detail {

/// Returns true to exactly one caller, which then serves the batch.
ANYSHMEM_INLINE bool claim(DeviceWaitState& wait_state, std::uint32_t batch) {
  return device::atomic(AtomicOp::kCompareSwap, &wait_state.batches_claimed, batch, batch - 1) ==
         batch - 1;
}

ANYSHMEM_INLINE MailboxOp read_entry(const MailboxOp& posted) {
  const auto* halves = reinterpret_cast<const Vector*>(&posted);
  return bit_cast<MailboxOp>(
      VectorPair{device::load_fresh(halves), device::load_fresh(halves + 1)});
}

ANYSHMEM_INLINE void run_entry(const MailboxOp& entry, MailboxOp& posted) {
  if (entry.is_atomic) {
    const std::uint64_t old = GroupAccess<Thread>::apply(
        entry.address, {entry.op, entry.bytes, true, entry.data[0], entry.data[1]});
    if (entry.fetches) device::store_relaxed(&posted.data[0], old);
    return;
  }
  const auto store = [&](auto word) {
    using Word = decltype(word);
    ANYSHMEM_NO_UNROLL
    for (unsigned at = 0; at < entry.bytes; at += sizeof(Word)) {
      const std::uint64_t half = at < 8 ? entry.data[0] : entry.data[1];
      device::store_relaxed(reinterpret_cast<Word*>(entry.address + at), Word(half >> at % 8 * 8));
    }
  };
  with_widest_word(unsigned(address_of(entry.address)) | entry.bytes, store);
}

template <class G>
ANYSHMEM_INLINE void run_copies(G group, const Mailbox& mailbox, unsigned count) {
  ANYSHMEM_NO_UNROLL
  for (unsigned i = 0; i < count; ++i) {
    const MailboxOp entry = group.rank() == 0 ? read_entry(mailbox.entries[i]) : MailboxOp{};
    std::byte* to = pointer_to(group.broadcast(address_of(entry.address)));
    const std::byte* from = pointer_to(group.broadcast(entry.data[0]));
    const auto bytes = unsigned(group.broadcast(entry.data[1]));
    if constexpr (std::is_same_v<G, Thread>) {
      // This is slow, but every program holds the code.
      copy_short<Source::kPeer>(group, to, from, bytes);
    } else {
      copy<Source::kPeer>(group, to, from, bytes);
    }
  }
}

/// Runs the batch in rows of one operation for each thread. Rows are fetched in pairs, so that a
/// put and its signal take one trip across the bus. Returns whether this thread has fetched a
/// value.
template <class G>
ANYSHMEM_INLINE bool run_entries(G group, Mailbox& mailbox, unsigned count, bool one_gpu) {
  std::uint32_t phase = 0;
  bool fetched = false;
  // Ranks run backwards, so that rank 0 has the row's last operation and knows its phase.
  const unsigned place = group.size() - 1 - group.rank();
  MailboxOp entry{};
  MailboxOp next{};
  ANYSHMEM_NO_UNROLL
  for (unsigned row = 0, odd = 0; row < count; row += group.size(), odd ^= 1) {
    const unsigned last = smaller(row + group.size(), count) - 1;
    const unsigned mine = row + place;
    if (odd != 0) {
      entry = next;
    } else {
      entry = read_entry(mailbox.entries[smaller(mine, count - 1)]);
      if (last + 1 < count)
        next = read_entry(mailbox.entries[smaller(mine + group.size(), count - 1)]);
    }
    const auto last_phase = std::uint32_t(group.broadcast(entry.phase));
    for (;; ++phase) {
      if (entry.phase == phase && mine <= last) run_entry(entry, mailbox.entries[mine]);
      if (phase == last_phase) break;
      device::fence(one_gpu);
      group.sync();
    }
    fetched = fetched || entry.fetches;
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
    wrote_to_host = run_entries(group, mailbox, batch_length(posted), one_gpu);
  }
  // Releases the effects to the host's load of `done`.
  device::fence(one_gpu && !wrote_to_host);
  group.sync();
  if (group.rank() == 0) device::store_relaxed(&mailbox.done, std::uint32_t(posted));
}

}  // namespace anyshmem::detail
