// The alltoall whose counts differ from pair to pair.
#pragma once

#include <anyshmem/collective/spread.hpp>

namespace anyshmem::detail {

/// Hands each member 16 bytes, `for_member(rank)`, and returns what each had for us. It reads the
/// peers' records, so the collective must synchronize once more before it ends.
template <class G, class ForMember>
ANYSHMEM_INLINE const Payload* trade(Rounds<G>& rounds, ForMember for_member) {
  const G group = rounds.group;
  const Team& team = rounds.team;
  auto* outgoing = team.at<Payload>(team.directory_at);
  Payload* incoming = outgoing + rounds.size;
  for (unsigned peer = group.rank(); peer < rounds.size; peer += group.size()) {
    outgoing[peer] = for_member(peer);
  }
  group.sync();
  sync(rounds);
  for (unsigned peer = group.rank(); peer < rounds.size; peer += group.size()) {
    const Target ours = rounds.record(peer) + (team.directory_at + team.rank * sizeof(Payload));
    incoming[peer] = ours.direct != nullptr ? load_plain<Payload>(ours.direct)
                                            : proxied_read(rounds.call, ours, sizeof(Payload));
  }
  group.sync();
  return incoming;
}

/// One side of the exchange: a count and an offset for each member, in elements.
struct Ragged {
  const void* data;
  const std::size_t* counts;
  const std::size_t* offsets;

  [[nodiscard]] ANYSHMEM_BOTH std::size_t total(int members) const {
    std::size_t sum = 0;
    for (int rank = 0; rank < members; ++rank) sum += counts[rank];
    return sum;
  }
};

template <class G>
ANYSHMEM_INLINE void alltoallv(G group, Call call, TeamHandle handle, Ragged dest, Ragged source,
                               std::size_t element) {
  Team* team = enter_team(group, call, handle, address_of(dest.data), address_of(source.data));
  if (team == nullptr) return;
  const bool has_tables = dest.counts != nullptr && dest.offsets != nullptr &&
                          source.counts != nullptr && source.offsets != nullptr;
  if (!require(call, has_tables, {Cause::kNullPointer, team->size * sizeof(std::size_t)})) return;
  const Span span(group, call, Activity::kCollective,
                  kTraced ? source.total(team->size) * element : 0);

  Turn<G> rounds(group, call, *team, {Collective::kAlltoallv, 0, element});
  const Payload* offers = trade(rounds, [&](unsigned peer) {
    return Payload{{source.offsets[peer] * element, bytes_of(source.counts[peer], element)}};
  });
  ANYSHMEM_NO_UNROLL
  for (int k = 0; k < team->size; ++k) {
    const int peer = (team->rank + k) % team->size;
    const std::size_t bytes = bytes_of(dest.counts[peer], element);
    const auto* from = pointer_to(address_of(source.data) + offers[peer].words[0]);
    auto* to = pointer_to(address_of(dest.data) + dest.offsets[peer] * element);
    if (require(call, offers[peer].words[1] == bytes,
                {Cause::kUnequalPair, std::uint64_t(rounds.record(peer).pe), offers[peer].words[1],
                 bytes}) &&
        check_heap(call, from, bytes) && check_heap(call, to, bytes)) {
      pull(group, call, *team, peer, to, from, bytes);
    }
  }
  settle(rounds);
}

}  // namespace anyshmem::detail
