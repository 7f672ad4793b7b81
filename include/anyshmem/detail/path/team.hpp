// How a collective reaches the arrays and the records of its team's members.
#pragma once

#include <anyshmem/detail/path/choice.hpp>
#include <anyshmem/detail/path/traffic.hpp>

namespace anyshmem::detail {

ANYSHMEM_INLINE bool is_mapped(const Team& team, int rank) {
  return team.members()[rank].peer_offset != kUnmapped;
}

/// A symmetric address, as it is in a member.
ANYSHMEM_INLINE PeerAddress address_in_member(const Team& team, int rank, const void* symmetric) {
  const Member& member = team.members()[rank];
  return {address_of(symmetric), member.peer_offset, member.record.pe};
}

/// Starts to copy from a member's symmetric memory. complete_phase() completes it.
template <class G>
ANYSHMEM_OUTLINE void pull(G group, Call call, const Team& team, int rank, void* to,
                           const void* symmetric, std::size_t bytes) {
  const PeerAddress from = address_in_member(team, rank, symmetric);
  if (from.is_direct() && group.rank() == 0) note_access(AccessKind::kLoad, from.direct(), bytes);
  move_from(group, call, to, from, bytes, Completion::kAtQuiet);
}

/// The same in the other direction. Over a link, stores are two or three times as fast as loads.
template <class G>
ANYSHMEM_OUTLINE void push(G group, Call call, const Team& team, int rank, void* symmetric,
                           const void* from, std::size_t bytes) {
  const PeerAddress to = address_in_member(team, rank, symmetric);
  if (to.is_direct() && group.rank() == 0) note_access(AccessKind::kStore, to.direct(), bytes);
  move_to(group, call, to, from, bytes, Completion::kAtQuiet);
}

/// Sends a word to a member by either path.
ANYSHMEM_OUTLINE void send_word(const char* name, const Team* team, int rank, unsigned offset,
                                std::uint64_t word) {
  const Target to = team->members()[rank].record + offset;
  if (to.direct != nullptr) {
    device::store_relaxed(reinterpret_cast<std::uint64_t*>(to.direct), word);
  } else {
    proxied_write({name, Context(address_of(team))}, to, {{word, 0}}, 8);
  }
}

/// Reads 16 bytes of a member's record, after a round has acquired them.
ANYSHMEM_INLINE Payload read_payload(const Call& call, Target from) {
  return from.direct != nullptr ? load_plain<Payload>(from.direct)
                                : proxied_read(call, from, sizeof(Payload));
}

}  // namespace anyshmem::detail
