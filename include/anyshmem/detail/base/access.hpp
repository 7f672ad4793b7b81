// How a group touches mapped memory.
#pragma once

#include <anyshmem/abi/arguments.hpp>
#include <anyshmem/abi/state.hpp>
#include <anyshmem/detail/base/copy.hpp>
#include <anyshmem/detail/base/float_atomics.hpp>

namespace anyshmem::detail {

/// Room for a collective's intermediate data.
struct Scratch {
  std::byte* data;
  std::size_t bytes;
};

template <class Word>
ANYSHMEM_INLINE Word apply_to(Word* at, const Atomic& atomic) {
  if (atomic.op == AtomicOp::kAddFloat) return add_float(at, Word(atomic.operand));
  return device::atomic(atomic.op, at, Word(atomic.operand), Word(atomic.expected));
}

/// A kernel uses its own loads, stores and atomics. A host thread cannot do that to a GPU's memory,
/// so the library specializes this template for it. All code above it is the same on both sides.
template <class G>
struct GroupAccess {
  ANYSHMEM_INLINE static bool reaches_heap() { return true; }
  /// Whether the group can load from and store to a buffer that the program passed.
  ANYSHMEM_INLINE static bool reaches_buffers() { return true; }

  template <Source kSource>
  ANYSHMEM_INLINE static void copy(G group, void* to, const void* from, std::size_t bytes,
                                   Completion /*completion*/ = Completion::kBlocking) {
    detail::copy<kSource>(group, to, from, bytes);
  }

  /// Waits for the copies that have outlasted their calls, which a kernel's never do.
  ANYSHMEM_INLINE static void finish_copies() {}

  /// Pairs with the fence that a peer put before the store of the value seen.
  template <class Word>
  ANYSHMEM_INLINE static Word load_acquire(const Word* from) {
    return device::load_acquire(from);
  }

  template <class Word>
  ANYSHMEM_INLINE static Word load(const Word* from) {
    return device::load_relaxed(from);
  }

  template <class Word>
  ANYSHMEM_INLINE static void store(Word* to, Word word) {
    device::store_relaxed(to, word);
  }

  ANYSHMEM_INLINE static std::uint64_t apply(std::byte* at, const Atomic& atomic) {
    if (atomic.width == 4) return apply_to(reinterpret_cast<std::uint32_t*>(at), atomic);
    if (atomic.width == 8) return apply_to(reinterpret_cast<std::uint64_t*>(at), atomic);
    return atomic_on_half(atomic.op, reinterpret_cast<std::uint16_t*>(at),
                          std::uint16_t(atomic.operand));
  }

  /// This side's record of the team at the address in a handle.
  ANYSHMEM_INLINE static Team* record_of(std::uint64_t handle) {
    return pointer_to<Team>(handle & kRecordBits);
  }

  /// Whether a context with a live team is itself alive. Only the host keeps count.
  ANYSHMEM_INLINE static bool is_known(Context /*context*/) { return true; }

  ANYSHMEM_INLINE static Scratch scratch_of(const Team& team) {
    return {team.at<std::byte>(team.scratch_at), team.scratch_bytes};
  }
};

}  // namespace anyshmem::detail
