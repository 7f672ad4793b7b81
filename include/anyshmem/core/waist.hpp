// The waist: the byte-level operations on which the whole interface rests.
//
// Each has one branch. If the peer is mapped, it is loads and stores; if not, a command to the
// proxy. A group synchronizes on entry, so that a call covers what all its threads wrote, and on
// return, so that all of them see its effects.
#pragma once

#include <anyshmem/core/proxied.hpp>

namespace anyshmem::detail {

/// Orders earlier puts, atomics and plain stores before later ones, at each PE.
template <class G>
ANYSHMEM_INLINE void fence(G group, Call call) {
  if (!check_context(group, call)) return;
  const Span span(group, call, Activity::kFence);
  device::fence(state().one_gpu);
  if (!state().all_direct && !job_of(call)->all_direct) proxied_order(call, Verb::kFence);
}

/// Completes every operation that happens before the call. All contexts share the ring, so it
/// completes theirs too.
template <class G>
ANYSHMEM_INLINE void quiet(G group, Call call) {
  if (!check_context(group, call)) return;
  const Span span(group, call, Activity::kQuiet);
  device::fence_all(state().one_gpu);
  if (!state().all_direct && !job_of(call)->all_direct) proxied_order(call, Verb::kQuiet);
}

/// A fence or quiet for some PEs. The ring is spared if all of them are mapped.
template <class G>
ANYSHMEM_INLINE void order_pes(G group, Call call, Verb verb, const int* pes, std::size_t count) {
  if (!check_context(group, call) || !check_not_null(call, pes, count * sizeof(int))) return;
  bool all_direct = true;
  for (std::size_t i = 0; i < count; ++i) {
    const Place place = locate(group, call, nullptr, 0, pes[i]);
    if (!place.valid()) return;
    all_direct = all_direct && place.is_direct();
  }
  const Span span(group, call, verb == Verb::kQuiet ? Activity::kQuiet : Activity::kFence);
  verb == Verb::kQuiet ? device::fence_all(state().one_gpu) : device::fence(state().one_gpu);
  if (!all_direct) proxied_order(call, verb);
}

template <class G>
ANYSHMEM_INLINE void move_to(G group, Call call, Place to, const void* source, std::size_t bytes,
                             Completion completion) {
  if (to.is_direct()) {
    copy<Source::kOwn>(group, to.direct(), source, bytes);
  } else if (bytes != 0) {
    proxied_transfer(group, call, Verb::kPut, to.remote(call), source, bytes, completion);
  }
}

template <class G>
ANYSHMEM_INLINE void move_from(G group, Call call, void* dest, Place from, std::size_t bytes,
                               Completion completion) {
  if (from.is_direct()) {
    copy<Source::kPeer>(group, dest, from.direct(), bytes);
  } else if (bytes != 0) {
    proxied_transfer(group, call, Verb::kGet, from.remote(call), dest, bytes, completion);
  }
}

template <class G>
ANYSHMEM_INLINE void put(G group, Call call, void* dest, const void* source, std::size_t bytes,
                         int pe, Completion completion) {
  if (!enter(group, call, address_of(dest), buffer_of(group, source), bytes, pe)) return;
  const Place to = locate(group, call, dest, bytes, pe);
  if (!to.valid() || !check_buffer(call, source, bytes)) return;
  const Span span(group, call, Activity::kPut, bytes, to.pe);
  move_to(group, call, to, source, bytes, completion);
  group.sync();
}

template <class G>
ANYSHMEM_INLINE void get(G group, Call call, void* dest, const void* source, std::size_t bytes,
                         int pe, Completion completion) {
  if (!enter(group, call, buffer_of(group, dest), address_of(source), bytes, pe)) return;
  const Place from = locate(group, call, source, bytes, pe);
  if (!from.valid() || !check_buffer(call, dest, bytes)) return;
  const Span span(group, call, Activity::kGet, bytes, from.pe);
  move_from(group, call, dest, from, bytes, completion);
  group.sync();
}

/// Atomics of two processors exclude each other only over a link that has them. Where some PE's
/// link to a heap has none, the heap's owner performs them all.
ANYSHMEM_INLINE Place for_atomics(Call call, Place at) {
  at.distance = unsigned(at.pe) < state().n_near ? state().atomic_distances[at.pe]
                                                 : job_of(call)->atomic_distances[at.pe];
  return at;
}

/// An atomic that the PE's proxy performs. On a mapped PE it is complete when it returns, so that
/// later stores cannot overtake it, and no fence or quiet needs the proxy.
ANYSHMEM_INLINE std::uint64_t atomic_by_owner(Call call, Place at, Atomic operation, bool ordered) {
  operation.fetches = operation.fetches || at.is_direct();
  return proxied_atomic(call, at.remote(call), operation, ordered);
}

struct Signal {
  enum Op : int { kSet, kAdd };
  std::uint64_t* address;
  std::uint64_t value;
  int op;
};

/// Checks a signal, and finds it in the PE.
template <class G>
ANYSHMEM_INLINE Place locate_signal(G group, Call call, const Signal& signal, int pe) {
  const bool valid = require(call, signal.op == Signal::kSet || signal.op == Signal::kAdd,
                             {Cause::kBadSignalOp, std::uint64_t(std::int64_t{signal.op})}) &&
                     check_word(call, signal.address, 8);
  return valid ? locate(group, call, signal.address, 8, pe) : Place{0, kUnmapped, -1};
}

/// By one thread, after whatever the signal announces.
template <class G>
ANYSHMEM_INLINE void raise_signal(G group, Call call, Place at, const Signal& signal) {
  const Atomic update{signal.op == Signal::kSet ? AtomicOp::kSet : AtomicOp::kAdd, 8, false,
                      signal.value, 0};
  // Releases to the peer's peek(). The fence is cumulative: it also covers the stores that the rest
  // of the group made before the barrier.
  if (at.is_direct()) device::fence(state().one_gpu);
  // Setting a signal is a store, which every link has.
  const Place own = signal.op == Signal::kSet ? at : for_atomics(call, at);
  if (own.is_direct()) {
    apply(group, own.direct(), update);
  } else {
    atomic_by_owner(call, at, update, true);
  }
}

template <class G>
ANYSHMEM_INLINE void put_signal(G group, Call call, void* dest, const void* source,
                                std::size_t bytes, Signal signal, int pe, Completion completion) {
  if (!enter(group, call, address_of(dest), buffer_of(group, source), bytes,
             address_of(signal.address), signal.value, signal.op, pe)) {
    return;
  }
  const Place to = locate(group, call, dest, bytes, pe);
  if (!to.valid() || !check_buffer(call, source, bytes)) return;
  const Place flag = locate_signal(group, call, signal, pe);
  if (!flag.valid()) return;
  const Span span(group, call, Activity::kPutSignal, bytes, to.pe);
  move_to(group, call, to, source, bytes, completion);
  group.sync();
  if (group.rank() == 0) raise_signal(group, call, flag, signal);
  group.sync();
}

template <class G, class Word>
ANYSHMEM_INLINE void put_word(G group, Call call, Word* dest, Word word, int pe) {
  if (!check_context(group, call) || !check_word(call, dest, sizeof(Word))) return;
  const Place to = locate(group, call, dest, sizeof(Word), pe);
  if (!to.valid()) return;
  const Span span(group, call, Activity::kPut, sizeof(Word), to.pe);
  if (to.is_direct()) {
    store(group, to.direct<Word>(), word);
  } else {
    proxied_write(call, to.remote(call), {{word, 0}}, sizeof(Word));
  }
}

template <class G, class Word>
ANYSHMEM_INLINE Word get_word(G group, Call call, const Word* source, int pe) {
  if (!check_context(group, call) || !check_word(call, source, sizeof(Word))) return 0;
  const Place from = locate(group, call, source, sizeof(Word), pe);
  if (!from.valid()) return 0;
  const Span span(group, call, Activity::kGet, sizeof(Word), from.pe);
  if (from.is_direct()) return load(group, from.direct<Word>());
  return Word(proxied_read(call, from.remote(call), sizeof(Word)).words[0]);
}

template <class G>
ANYSHMEM_INLINE std::uint64_t atomic(G group, Call call, const void* symmetric,
                                     const Atomic& operation, int pe) {
  if (!check_context(group, call) || !check_word(call, symmetric, operation.width)) return 0;
  const Place at = locate(group, call, symmetric, operation.width, pe);
  if (!at.valid()) return 0;
  const Span span(group, call, Activity::kAtomic, operation.width, at.pe);
  const Place own = for_atomics(call, at);
  const std::uint64_t old = own.is_direct() ? apply(group, own.direct(), operation)
                                            : atomic_by_owner(call, at, operation, false);
  attend_atomic(call, symmetric, at.pe, operation, old);
  return old;
}

/// A peer's copy of a symmetric address, or null if loads and stores cannot reach it.
template <class G>
ANYSHMEM_INLINE void* peer_pointer(G group, Call call, const void* symmetric, int pe) {
  if (!check_context(group, call) || symmetric == nullptr) return nullptr;
  Place place = locate(group, call, symmetric, 1, pe);
  if (!place.valid()) return nullptr;
  if (!place.is_direct()) place.distance = job_of(call)->mapped[place.pe];
  return place.is_direct() ? place.direct() : nullptr;
}

}  // namespace anyshmem::detail
