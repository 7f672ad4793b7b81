// From a symmetric address and a PE to the way by which it is reached.
#pragma once

#include <anyshmem/detail/base/check.hpp>

namespace anyshmem::detail {

/// Turns a PE of the context's team into one of the world, or into -1.
template <class G>
ANYSHMEM_INLINE int world_pe(G /*group*/, Call call, int pe) {
  const auto handle = std::uint64_t(call.context);
  const Team* team = (handle & kWorldNumbering) != 0 ? nullptr : GroupAccess<G>::record_of(handle);
  if constexpr (kChecked) {
    const int size = team != nullptr ? team->size : job_of(call)->n_pes;
    if (!require(call, pe >= 0 && pe < size,
                 {Cause::kBadPe, std::uint64_t(std::int64_t{pe}), std::uint64_t(size)})) {
      return -1;
    }
  }
  return (handle & kWorldNumbering) != 0 ? pe : team->members()[pe].record.pe;
}

/// A symmetric address, as it is in one PE.
struct PeerAddress {
  std::uintptr_t address;
  std::int64_t peer_offset;
  int pe;  ///< In the world; -1 if a check failed.

  ANYSHMEM_BOTH static PeerAddress none() { return {0, kUnmapped, -1}; }
  ANYSHMEM_BOTH PeerAddress operator+(std::size_t bytes) const {
    return {address + bytes, peer_offset, pe};
  }
  [[nodiscard]] ANYSHMEM_BOTH bool valid() const { return !kChecked || pe >= 0; }
  [[nodiscard]] ANYSHMEM_BOTH bool is_direct() const { return peer_offset != kUnmapped; }
  template <class T = std::byte>
  [[nodiscard]] ANYSHMEM_BOTH T* direct() const {
    return pointer_to<T>(address + peer_offset);
  }
  [[nodiscard]] ANYSHMEM_BOTH Target remote(Call call) const {
    return {nullptr, address - address_of(job_of(call)->window), pe};
  }
};

template <class G>
ANYSHMEM_INLINE PeerAddress locate(G group, Call call, const void* symmetric, std::size_t bytes,
                                   int pe) {
  pe = world_pe(group, call, pe);
  if (kChecked && (pe < 0 || !check_heap(call, symmetric, bytes))) return PeerAddress::none();
  const std::int64_t peer_offset = unsigned(pe) < state().n_near
                                       ? ANYSHMEM_FROM_STATE(state().peer_offsets[pe])
                                       : job_of(call)->peer_offsets[pe];
  return {address_of(symmetric), peer_offset, pe};
}

/// The same for the data of a put or a get. Unchecked code needs no such case, since the offset of
/// a PE to itself is 0.
template <class G>
ANYSHMEM_INLINE PeerAddress locate_data(G group, Call call, const void* data, std::size_t bytes,
                                        int pe) {
  constexpr bool kIsHostThread = std::is_base_of_v<Thread, G> && !std::is_same_v<Thread, G>;
  if constexpr (kChecked && !kIsHostThread) {
    const Job& job = *job_of(call);
    if (job.own_pe_is_all_memory && pe == job.my_pe && call.context == Context::kDefault &&
        data != nullptr && !is_in_heap(*job.allocations, address_of(data), 1)) {
      return {address_of(data), 0, pe};
    }
  }
  return locate(group, call, data, bytes, pe);
}

/// Atomics of two processors exclude each other only over a link that has them. Where some PE's
/// link to a heap has none, the heap's owner performs them all.
ANYSHMEM_INLINE PeerAddress for_atomics(Call call, PeerAddress at) {
  at.peer_offset = unsigned(at.pe) < state().n_near
                       ? ANYSHMEM_FROM_STATE(state().atomic_offsets[at.pe])
                       : job_of(call)->atomic_offsets[at.pe];
  return at;
}

/// The same with no branch, so that it can leave a caller's loop. A PE that the State does not list
/// counts as unmapped.
ANYSHMEM_INLINE PeerAddress near_for_atomics(PeerAddress at) {
  const std::int64_t listed = state().atomic_offsets[unsigned(at.pe) % kNearPes];
  at.peer_offset = unsigned(at.pe) < state().n_near ? listed : kUnmapped;
  return at;
}

}  // namespace anyshmem::detail
