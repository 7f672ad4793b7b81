// The alltoall whose counts differ from pair to pair.
#pragma once

#include <anyshmem/detail/coll/copy_collective.hpp>

namespace anyshmem::detail {

/// Hands each member 16 bytes, `for_member(rank)`, and returns what each had for us. It reads the
/// peers' records, so the collective must synchronize once more before it ends.
template <class G, class ForMember>
ANYSHMEM_INLINE const Payload* exchange_payloads(Rounds<G>& rounds, ForMember for_member) {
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
    incoming[peer] = read_payload(rounds.call, ours);
  }
  group.sync();
  return incoming;
}

/// What a member tells a peer about the two parts that pass between them. The lengths are only
/// compared, so their low bits do.
struct Offer {
  static constexpr std::uint64_t kLengthMask = (std::uint64_t{1} << 40) - 1;
  static constexpr std::uint64_t kOffsetMask = (std::uint64_t{1} << 48) - 1;
  Payload payload;

  ANYSHMEM_BOTH static Offer of(std::uint64_t offset, std::uint64_t sent, std::uint64_t expected) {
    return {{{(offset & kOffsetMask) | sent << 48, (expected & kLengthMask) | sent >> 16 << 40}}};
  }
  /// In the window, of the part that the peer is to pull or to store.
  [[nodiscard]] ANYSHMEM_BOTH std::uint64_t offset() const {
    return payload.words[0] & kOffsetMask;
  }
  [[nodiscard]] ANYSHMEM_BOTH std::uint64_t sent() const {
    return payload.words[0] >> 48 | payload.words[1] >> 40 << 16;
  }
  [[nodiscard]] ANYSHMEM_BOTH std::uint64_t expected() const {
    return payload.words[1] & kLengthMask;
  }
};

/// The middle of an alltoallv. A receiver reports what is wrong with a pair, and its sender merely
/// holds the data back.
template <class G>
ANYSHMEM_OUTLINE void move_parts(const Rounds<G>& rounds, const Payload* offers,
                                 const VectorArgs& dest, const VectorArgs& source,
                                 std::size_t element) {
  const Team& team = rounds.team;
  const Call& call = rounds.call;
  const auto offered = [&](int peer) { return team.job->window + Offer{offers[peer]}.offset(); };
  ANYSHMEM_NO_UNROLL
  for (int step = 0; (kChecked || team.shares_gpu) && step < team.size; ++step) {
    const int peer = peer_at(team, step);
    const std::size_t bytes = dest.bytes(peer, element);
    const std::uint64_t sent = Offer{offers[peer]}.sent();
    std::byte* to = dest.part(peer, element);
    if (require(call, sent == (bytes & Offer::kLengthMask),
                {Cause::kUnequalPair, std::uint64_t(rounds.record(peer).pe), sent, bytes}) &&
        check_heap(call, to, bytes) && team.shares_gpu && check_heap(call, offered(peer), bytes)) {
      pull(rounds.group, call, team, peer, to, offered(peer), bytes);
    }
  }
  if (team.shares_gpu) return;
  push_all(rounds.group, call, team, {}, team.size, [&](unsigned step) {
    const int peer = peer_at(team, step);
    const Piece piece{peer, offered(peer), source.part(peer, element), source.bytes(peer, element)};
    const bool is_valid =
        !kChecked ||
        (Offer{offers[peer]}.expected() == (piece.bytes & Offer::kLengthMask) &&
         check_heap(call, piece.from, piece.bytes) && check_heap(call, piece.to, piece.bytes));
    return is_valid ? piece : Piece{};
  });
}

template <class G>
ANYSHMEM_BULKY void alltoallv(G group, Call call, TeamHandle handle, VectorArgs dest,
                              VectorArgs source, std::size_t element) {
  Team* team = enter_team(group, call, handle, address_of(dest.data), address_of(source.data));
  if (team == nullptr) return;
  const bool has_tables = dest.counts != nullptr && dest.offsets != nullptr &&
                          source.counts != nullptr && source.offsets != nullptr;
  if (!require(call, has_tables, {Cause::kNullPointer, team->size * sizeof(std::size_t)})) return;
  const TraceScope traced(group, call, Activity::kCollective,
                          kTraced ? source.total(team->size) * element : 0);

  CollectiveGuard<G> rounds(group, call, *team, {Collective::kAlltoallv, 0, element});
  const std::uintptr_t window = address_of(team->job->window);
  const Payload* offers = exchange_payloads(rounds, [&](unsigned rank) {
    const int peer = int(rank);
    const std::byte* part =
        team->shares_gpu ? source.part(peer, element) : dest.part(peer, element);
    return Offer::of(address_of(part) - window, source.bytes(peer, element),
                     dest.bytes(peer, element))
        .payload;
  });
  move_parts(rounds, offers, dest, source, element);
  complete_phase(rounds);
}

}  // namespace anyshmem::detail
