// Puts and gets, in bytes.
//
// A group synchronizes on entry, so that a call covers what all its threads wrote, and on return,
// so that all of them see its effects.
#pragma once

#include <anyshmem/detail/path/choice.hpp>

namespace anyshmem::detail {

template <class G>
ANYSHMEM_INLINE void put(G group, Call call, void* dest, const void* source, std::size_t bytes,
                         int pe, Completion completion) {
  if (!enter(group, call, address_of(dest), buffer_of(group, source), bytes, pe)) return;
  const PeerAddress to = locate_data(group, call, dest, bytes, pe);
  if (!to.valid() || !check_buffer(call, source, bytes)) return;
  const TraceScope traced(group, call, Activity::kPut, bytes, to.pe);
  move_to(group, call, to, source, bytes, completion);
  group.sync();
}

template <class G>
ANYSHMEM_INLINE void get(G group, Call call, void* dest, const void* source, std::size_t bytes,
                         int pe, Completion completion) {
  if (!enter(group, call, buffer_of(group, dest), address_of(source), bytes, pe)) return;
  const PeerAddress from = locate_data(group, call, source, bytes, pe);
  if (!from.valid() || !check_buffer(call, dest, bytes)) return;
  const TraceScope traced(group, call, Activity::kGet, bytes, from.pe);
  move_from(group, call, dest, from, bytes, completion);
  group.sync();
}

template <class G, class Word>
ANYSHMEM_INLINE void put_word(G group, Call call, Word* dest, Word word, int pe) {
  if (!check_context(group, call) || !check_word(call, dest, sizeof(Word))) return;
  const PeerAddress to = locate_data(group, call, dest, sizeof(Word), pe);
  if (!to.valid()) return;
  const TraceScope traced(group, call, Activity::kPut, sizeof(Word), to.pe);
  store_to(group, call, to, word);
}

/// What the get of a single value must see.
enum class Reading {
  kLatest,        ///< What the peer's memory holds now, so that a program can poll with it.
  kSynchronized,  ///< Only what happens before the call, so that a GPU's cache can serve it.
};

template <class G, class Word, Reading kReading = Reading::kLatest>
ANYSHMEM_INLINE Word get_word(G group, Call call, const Word* source, int pe) {
  if (!check_context(group, call) || !check_word(call, source, sizeof(Word))) return 0;
  const PeerAddress from = locate_data(group, call, source, sizeof(Word), pe);
  if (!from.valid()) return 0;
  const TraceScope traced(group, call, Activity::kGet, sizeof(Word), from.pe);
  if (kReading == Reading::kSynchronized && from.is_direct())
    return load_plain<Word>(from.direct());
  return load_from<Word>(group, call, from);
}

/// A peer's copy of a symmetric address, or null if loads and stores cannot reach it.
template <class G>
ANYSHMEM_INLINE void* peer_pointer(G group, Call call, const void* symmetric, int pe) {
  if (!check_context(group, call) || symmetric == nullptr) return nullptr;
  const PeerAddress at = locate(group, call, symmetric, 1, pe);
  return at.valid() ? mapped_address(call, at) : nullptr;
}

}  // namespace anyshmem::detail
