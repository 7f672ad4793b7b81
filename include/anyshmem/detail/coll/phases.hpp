// A large collective among several GPUs, as a series of phases with a round before and after each.
//
// A group in a kernel runs the phases itself, and a stream launches a grid for each. The rounds are
// the same, so the members need not call alike.
#pragma once

#include <anyshmem/detail/coll/barrier.hpp>
#include <anyshmem/detail/coll/transfer.hpp>

namespace anyshmem::detail {

/// In the order in which they can follow each other.
enum class Phase : std::uint8_t {
  kExchange,        ///< Each member stores slice k of its source in member k.
  kFromRoot,        ///< The root stores its whole source in every member.
  kScatter,         ///< The root stores in each other member that one's slice.
  kCombineLanded,   ///< Each reduces what the exchange has left in its `dest`.
  kCombineLoaded,   ///< Each loads its slice of every source, and stores the result.
  kCombineNode,     ///< Each node reduces its own operands, so that one crosses the network.
  kCombineFetched,  ///< Each copies its slice of the operands to itself, and reduces it there.
  kShare,           ///< Each stores its slice in its node, and in one member of every other node.
  kForward,         ///< Those pass it on to their nodes.
  kEnd,
};

ANYSHMEM_INLINE bool combines(Phase phase) {
  return phase >= Phase::kCombineLanded && phase <= Phase::kCombineFetched;
}

/// The phases of one call, and the arrays that they work on.
struct PhasePlan {
  std::byte* dest;
  const std::byte* source;
  Slices slices;
  int root = -1;  ///< Of a broadcast. It has no slice, and its peers send it nothing.
  bool spares_root = false;
  bool source_is_slice = false;  ///< As in an fcollect. Otherwise a member's slice is in `dest`.
  std::uint16_t phases = 0;

  ANYSHMEM_BOTH void add(Phase phase) { phases |= 1U << unsigned(phase); }
  /// Each member has its slice, and gets all the others.
  ANYSHMEM_BOTH void add_gather(const Team& team) {
    add(Phase::kShare);
    if (team.n_nodes > 1 && team.size > team.n_nodes) add(Phase::kForward);
  }
  [[nodiscard]] ANYSHMEM_BOTH bool has(Phase phase) const {
    return (phases >> unsigned(phase) & 1) != 0;
  }
  template <class Run>
  ANYSHMEM_INLINE void for_each_phase(Run run) const {
    ANYSHMEM_NO_UNROLL
    for (unsigned phase = 0; phase < unsigned(Phase::kEnd); ++phase) {
      if (has(Phase(phase))) run(Phase(phase));
    }
  }
};

/// How many pieces this member has in a phase of stores. Some may be empty.
ANYSHMEM_INLINE int pieces_in(const Team& team, const PhasePlan& plan, Phase phase) {
  if (phase == Phase::kFromRoot || phase == Phase::kScatter) {
    return team.rank == plan.root ? team.size : 0;
  }
  if (phase != Phase::kForward) return team.size;
  const int neighbours = team.node_size(team.node);
  return (team.size + neighbours - 1) / neighbours * neighbours;
}

/// The member of a node that stands for it in all that concerns the slice of `owner`.
ANYSHMEM_INLINE int delegate(const Team& team, int node, int owner) {
  return team.rank_in(node, owner % team.node_size(node));
}

ANYSHMEM_INLINE Piece piece_in(const Team& team, const PhasePlan& plan, Phase phase,
                               unsigned step) {
  const bool is_root = team.rank == plan.root;
  int peer = peer_at(team, step);
  if (phase == Phase::kExchange) {
    const std::size_t each = plan.slices.each;
    return {peer, plan.dest + team.rank * each, plan.source + peer * each, each};
  }
  // The root fills its own `dest` while the others share their slices.
  if (phase == Phase::kFromRoot || (phase == Phase::kShare && is_root)) {
    const bool wanted = peer == plan.root ? !plan.spares_root : phase == Phase::kFromRoot;
    return {peer, plan.dest, plan.source, wanted ? plan.slices.total : 0};
  }

  int owner = phase == Phase::kScatter ? peer : team.rank;
  if (phase == Phase::kForward) {
    const unsigned neighbours = team.node_size(team.node);
    owner = int(step / neighbours * neighbours) + team.local_rank;
    peer = team.rank_in(team.node, int((team.local_rank + 1 + step) % neighbours));
    if (owner >= team.size || team.node_of(owner) == team.node) return {};
  } else if (phase == Phase::kShare && team.n_nodes > 1) {
    const int node = team.node_of(peer);
    if (node != team.node && peer != delegate(team, node, owner)) return {};
  }
  if (peer == plan.root || owner == plan.root) return {};
  const int slice = plan.root >= 0 && owner > plan.root ? owner - 1 : owner;
  const std::size_t at = plan.slices.offset(slice);
  const bool sends_source = plan.source_is_slice && phase == Phase::kShare;
  return {peer, plan.dest + at,
          sends_source ? plan.source : (is_root ? plan.source : plan.dest) + at,
          plan.slices.bytes(slice)};
}

/// A copy between mapped addresses, off the fast path.
template <class G>
ANYSHMEM_INLINE void copy_here(const Rounds<G>& rounds, void* to, const void* from,
                               std::size_t bytes) {
  pull(rounds.group, rounds.call, rounds.team, rounds.rank, to, from, bytes);
}

/// A phase that only moves data. complete_phase() completes it.
template <class G>
ANYSHMEM_OUTLINE void store_phase(G group, Call call, const Team& team, const PhasePlan& plan,
                                  Phase phase, Participant participant) {
  push_all(group, call, team, participant, pieces_in(team, plan, phase),
           [&](unsigned step) { return piece_in(team, plan, phase, step); });
}

}  // namespace anyshmem::detail
