// Collectives within a node whose data is too long for flagged words, but fits the team's stages.
//
// Each member stores its data in a stage of every receiver, and after one fenced round they take it
// from there. No member touches another's arrays, so none has to wait until the others have
// entered. Like the inboxes, two stages for each sender are used in turn.
#pragma once

#include <anyshmem/detail/coll/combine.hpp>
#include <anyshmem/detail/coll/rounds.hpp>

namespace anyshmem::detail {

/// `bytes` is what each member has for each other. Only the kernels' record of a team has stages.
ANYSHMEM_INLINE bool is_staged(const Team& team, std::size_t bytes) {
  return bytes - 1 < team.stage_bytes;
}

/// The stages that one round uses, as offsets in any member's record.
struct RoundStages {
  unsigned first;
  unsigned stride;

  template <class G>
  ANYSHMEM_INLINE static RoundStages of(const Rounds<G>& rounds) {
    const Team& team = rounds.team;
    return {team.scratch_at + team.scratch_bytes + rounds.turn() * team.stage_bytes,
            2U * team.stage_bytes};
  }
  ANYSHMEM_INLINE unsigned operator[](unsigned sender) const { return first + sender * stride; }
};

/// Copies `bytes` between each of `places_of(0..count)`. The waves of a work-group take tiles in
/// turn, so that short pieces for several members are under way at once.
template <class G, class PlacesOf>
ANYSHMEM_INLINE void copy_all(G group, unsigned count, unsigned bytes, PlacesOf places_of) {
  constexpr unsigned kOneTrip = kRow<Wave> * kVectorsInFlight * sizeof(Vector);
  const Participant copier = copier_of(group, {});
  const unsigned tiles = copier.count == 1 ? 1 : (bytes + kOneTrip - 1) / kOneTrip;
  ANYSHMEM_NO_UNROLL
  for (unsigned i = copier.index; i < count * tiles; i += copier.count) {
    const PiecePlaces places = places_of(i / tiles);
    const unsigned at = i % tiles * kOneTrip;
    if (places.to == places.from) continue;
    // Ordinary loads will do for a stage too: the round before them has acquired.
    copy<Source::kOwn, true>(Copier<G>{}, places.to + at, places.from + at,
                             tiles == 1 ? bytes : smaller(kOneTrip, bytes - at));
  }
}

/// Stores `source_for(member)` in the first `receivers` of member_at(), and waits for what the
/// others store here.
template <class G, class SourceFor>
ANYSHMEM_INLINE void fill_stages(const Rounds<G>& rounds, RoundStages stages, unsigned receivers,
                                 unsigned bytes, SourceFor source_for) {
  copy_all(rounds.group, receivers, bytes, [&](unsigned step) {
    const unsigned member = rounds.member_at(step);
    return PiecePlaces{rounds.neighbour(member) + stages[rounds.rank], source_for(member)};
  });
  rounds.group.sync();
  rounds.template send_headers<true>();
  rounds.template receive_headers<true>();
  rounds.group.sync();
}

template <class G>
ANYSHMEM_SIDE_PATH void copy_staged(Rounds<G> rounds, CopyCollective args) {
  const RoundStages stages = RoundStages::of(rounds);
  const int rank = rounds.rank;
  const auto bytes = unsigned(args.bytes);
  fill_stages(rounds, stages, !args.is_broadcast() || rank == args.root ? rounds.size - 1 : 0,
              bytes, [&](unsigned member) { return args.source_for(member); });
  const unsigned senders = !args.is_broadcast() ? rounds.size : args.writes_dest(rank) ? 1 : 0;
  copy_all(rounds.group, senders, bytes, [&](unsigned k) {
    const int sender = args.is_broadcast() ? args.root : int(k);
    return PiecePlaces{args.dest_for(sender),
                       sender == rank ? args.source_for(rank)
                                      : rounds.team.template at<std::byte>(stages[sender])};
  });
  rounds.end();
}

/// A member stages its own operands too, so that all lie at one stride, and `dest` may be anywhere
/// in the source.
template <class G, class T>
ANYSHMEM_SIDE_PATH void reduce_staged(Rounds<G> rounds, Reduce<T> reduce) {
  const RoundStages stages = RoundStages::of(rounds);
  fill_stages(rounds, stages, rounds.size, unsigned(reduce.bytes()), [&](unsigned member) {
    return reinterpret_cast<const std::byte*>(reduce.source_for(member));
  });
  combine_inline<T>(
      rounds.group, Arrays::only(reduce.dest),
      {nullptr, address_of(&rounds.team) + stages[0], stages.stride, int(rounds.size)},
      reduce.count, reduce.op);
  rounds.end();
}

}  // namespace anyshmem::detail
