// The operations whose two paths differ. Each has one branch: if the peer is mapped, it is loads
// and stores, and otherwise a command to the proxy.
#pragma once

#include <anyshmem/detail/path/proxied.hpp>

namespace anyshmem::detail {

template <class G>
ANYSHMEM_INLINE void move_to(G group, Call call, PeerAddress to, const void* source,
                             std::size_t bytes, Completion completion) {
  if (to.is_direct()) {
    GroupAccess<G>::template copy<Source::kOwn>(group, to.direct(), source, bytes, completion);
  } else if (bytes != 0) {
    proxied_transfer(group, call, Opcode::kPut, to.remote(call), source, bytes, completion);
  }
}

template <class G>
ANYSHMEM_INLINE void move_from(G group, Call call, void* dest, PeerAddress from, std::size_t bytes,
                               Completion completion) {
  if (from.is_direct()) {
    GroupAccess<G>::template copy<Source::kPeer>(group, dest, from.direct(), bytes, completion);
  } else if (bytes != 0) {
    proxied_transfer(group, call, Opcode::kGet, from.remote(call), dest, bytes, completion);
  }
}

template <class G, class Word>
ANYSHMEM_INLINE void store_to(G /*group*/, Call call, PeerAddress to, Word word) {
  if (to.is_direct()) {
    GroupAccess<G>::store(to.direct<Word>(), word);
  } else {
    proxied_write(call, to.remote(call), {{word, 0}}, sizeof(Word));
  }
}

template <class Word, class G>
ANYSHMEM_INLINE Word load_from(G /*group*/, Call call, PeerAddress from) {
  if (from.is_direct()) return GroupAccess<G>::load(from.direct<Word>());
  return Word(proxied_read(call, from.remote(call), sizeof(Word)).words[0]);
}

/// An atomic that the PE's proxy performs. On a mapped PE it is complete when it returns, so that
/// later stores cannot overtake it, and no fence or quiet needs the proxy.
ANYSHMEM_INLINE std::uint64_t atomic_by_owner(Call call, PeerAddress at, Atomic operation,
                                              bool ordered) {
  operation.fetches = operation.fetches || at.is_direct();
  return proxied_atomic(call, at.remote(call), operation, ordered);
}

template <class G>
ANYSHMEM_INLINE std::uint64_t atomic_at(G /*group*/, Call call, PeerAddress at,
                                        const Atomic& operation) {
  const PeerAddress own = for_atomics(call, at);
  return own.is_direct() ? GroupAccess<G>::apply(own.direct(), operation)
                         : atomic_by_owner(call, at, operation, false);
}

/// By one thread, after whatever the signal announces.
template <class G>
ANYSHMEM_INLINE void raise_signal(G /*group*/, Call call, PeerAddress at, const Signal& signal) {
  const Atomic update{signal.op == Signal::kSet ? AtomicOp::kSet : AtomicOp::kAdd, 8, false,
                      signal.value, 0};
  // Releases to the peer's peek(). The fence is cumulative: it also covers the stores that the rest
  // of the group made before the barrier.
  if (at.is_direct()) device::fence(state().one_gpu);
  // Setting a signal is a store, which every link has.
  const PeerAddress own = signal.op == Signal::kSet ? at : for_atomics(call, at);
  if (own.is_direct()) {
    GroupAccess<G>::apply(own.direct(), update);
  } else {
    atomic_by_owner(call, at, update, true);
  }
}

/// A kFence or a kQuiet for PEs that are all mapped, or of which some are not. `only_unmapped` is
/// the one that is not, or -1 if there may be several.
ANYSHMEM_INLINE void order(Call call, Opcode opcode, bool all_mapped, int only_unmapped = -1) {
  opcode == Opcode::kQuiet ? device::fence_all(state().one_gpu) : device::fence(state().one_gpu);
  if (!all_mapped) proxied_order(call, opcode, only_unmapped);
}

/// The same for every PE.
ANYSHMEM_INLINE void order(Call call, Opcode opcode) {
  order(call, opcode, true);
  if (!state().all_direct && !job_of(call)->all_direct) proxied_order(call, opcode);
}

/// Completes what the group has handed to the proxy.
template <class G>
ANYSHMEM_OUTLINE void drain(G group, Call call) {
  group.sync();
  if (group.rank() == 0) proxied_order(call, Opcode::kQuiet);
  group.sync();
}

/// Completes what the group's calls have left to others: copies, and work for the proxy.
template <class G>
ANYSHMEM_INLINE void complete_transfers(G group, Call call) {
  GroupAccess<G>::finish_copies();
  if (!state().all_direct && !job_of(call)->all_direct) drain(group, call);
}

/// Completes the group's moves to and from one PE, and synchronizes the group.
template <class G>
ANYSHMEM_INLINE void complete_moves(G group, Call call, PeerAddress at) {
  at.is_direct() ? group.sync() : drain(group, call);
}

/// An address that loads and stores can use, even under chaos mode, or null.
ANYSHMEM_INLINE void* mapped_address(Call call, PeerAddress at) {
  if (!at.is_direct()) at.peer_offset = job_of(call)->mapped[at.pe];
  return at.is_direct() ? at.direct() : nullptr;
}

}  // namespace anyshmem::detail
