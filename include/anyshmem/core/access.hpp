// How a group touches mapped memory, besides copy(): with its own loads, stores and atomics.
//
// A host thread cannot do that to a GPU's memory. The library has a group for it, and overloads
// copy() and the functions here; everything above them is the same on both sides.
#pragma once

#include <anyshmem/core/copy.hpp>
#include <anyshmem/core/state.hpp>

namespace anyshmem::detail {

template <class G>
ANYSHMEM_INLINE bool reaches_heap(G /*group*/) {
  return true;
}

/// Whether the group can load from and store to a buffer that the program passed.
template <class G>
ANYSHMEM_INLINE bool reaches_buffers(G /*group*/) {
  return true;
}

/// Acquires: pairs with the fence that a peer put before the store of the value seen.
template <class G, class Word>
ANYSHMEM_INLINE Word peek(G /*group*/, const Word* from) {
  return device::load_acquire(from);
}

template <class G, class Word>
ANYSHMEM_INLINE Word load(G /*group*/, const Word* from) {
  return device::load_relaxed(from);
}

template <class G, class Word>
ANYSHMEM_INLINE void store(G /*group*/, Word* to, Word word) {
  device::store_relaxed(to, word);
}

template <class G>
ANYSHMEM_INLINE std::uint64_t apply(G /*group*/, std::byte* at, const Atomic& atomic) {
  if (atomic.width == 4) {
    return device::atomic(atomic.op, reinterpret_cast<std::uint32_t*>(at),
                          std::uint32_t(atomic.operand), std::uint32_t(atomic.expected));
  }
  return device::atomic(atomic.op, reinterpret_cast<std::uint64_t*>(at), atomic.operand,
                        atomic.expected);
}

/// This side's record of the team at the address in a handle.
template <class G>
ANYSHMEM_INLINE Team* record_of(G /*group*/, std::uint64_t handle) {
  return pointer_to<Team>(handle & kRecordBits);
}

/// Whether a context with a live team is itself alive. Only the host keeps count.
template <class G>
ANYSHMEM_INLINE bool is_known(G /*group*/, Context /*context*/) {
  return true;
}

/// Room for a collective's intermediate data.
struct Scratch {
  std::byte* data;
  std::size_t bytes;
};

template <class G>
ANYSHMEM_INLINE Scratch scratch_of(G /*group*/, const Team& team) {
  return {team.at<std::byte>(team.scratch_at), team.scratch_bytes};
}

}  // namespace anyshmem::detail
