// Synchronization, and the round that spans nodes in O(log nodes) steps.
#pragma once

#include <anyshmem/detail/coll/arithmetic.hpp>
#include <anyshmem/detail/coll/rounds.hpp>

namespace anyshmem::detail {

/// One step of a member's route through a round that spans nodes. Each node's first member, its
/// leader, gathers the node's values. The leaders combine theirs by recursive doubling, and each
/// sends the result to its node. A leader beyond the largest power of two counts as another's
/// child.
struct Hop {
  enum Action { kSend, kReplace, kAppend, kPrepend, kDone };
  Action action;
  int peer;
  unsigned slot;
};

ANYSHMEM_OUTLINE Hop route(const Team* team, int index) {
  // Slots: one per step, one for the extra leader, one per member of the node.
  const int steps = int(doubling_steps(team->n_nodes));
  const int node = team->node;
  const int extra = node ^ (1 << steps);
  const bool leads = team->local_rank == 0;
  const bool doubles = leads && node < extra;
  const int followers = leads ? team->node_size(node) - 1 : 0;
  const int children = followers + (doubles && extra < team->n_nodes ? 1 : 0);
  const int exchanges = doubles ? steps : 1;

  const int step = (index - children) / 2;
  if (index >= children && step < exchanges) {
    const int other = doubles ? node ^ (1 << step) : leads ? extra : node;
    // Both ends of an exchange put the lower node's value first, to get the same bits.
    const Hop::Action merge = !doubles       ? Hop::kReplace
                              : node < other ? Hop::kAppend
                                             : Hop::kPrepend;
    return {(index - children) % 2 == 0 ? Hop::kSend : merge, team->rank_in(other, 0),
            unsigned(doubles ? step : steps + team->local_rank)};
  }
  const int child = index < children ? index : 2 * (children + exchanges) - 1 - index;
  if (child < 0) return {Hop::kDone, 0, 0};
  return {index < children ? Hop::kAppend : Hop::kSend,
          child < followers ? team->rank_in(node, child + 1) : team->rank_in(extra, 0),
          unsigned(child < followers ? steps + child + 1 : steps)};
}

/// Reduces `values` over a team of several nodes, and synchronizes it. Thread 0 passes every
/// header, so its acquires and fences form one chain; the others keep to their own elements.
template <class G, class T>
ANYSHMEM_INLINE void reduce_across_nodes(Rounds<G>& rounds, T* values, unsigned count,
                                         Reduction op) {
  const G group = rounds.group;
  rounds.mark_entered();
  ANYSHMEM_NO_UNROLL
  for (int index = 0; group.rank() == 0 || group.rank() < count; ++index) {
    const Hop hop = route(&rounds.team, index);
    if (hop.action == Hop::kDone) break;
    if (group.rank() == 0 && hop.action == Hop::kSend) {
      device::fence(false);
      rounds.send_header(hop.peer, hop.slot);
    } else if (group.rank() == 0) {
      rounds.template receive_header<true>(hop.peer, hop.slot);
    }
    ANYSHMEM_NO_UNROLL
    for (unsigned i = group.rank(); i < count; i += group.size()) {
      if (hop.action == Hop::kSend) {
        send_value(rounds, hop.peer, hop.slot, i, values[i]);
        continue;
      }
      const T theirs = receive_value<T>(rounds, hop.slot, i);
      const bool appends = hop.action == Hop::kAppend;
      values[i] = hop.action == Hop::kReplace
                      ? theirs
                      : operate(op, appends ? values[i] : theirs, appends ? theirs : values[i]);
    }
  }
  rounds.end();
}

template <class G>
ANYSHMEM_INLINE void sync_in_node(Rounds<G>& rounds) {
  rounds.template send_headers<true>();
  rounds.template receive_headers<true>();
  rounds.end();
}

/// One round, after which every member sees what any member stored before it.
template <class G>
ANYSHMEM_OUTLINE void sync(Rounds<G>& rounds) {
  if (rounds.one_node) {
    sync_in_node(rounds);
  } else {
    reduce_across_nodes(rounds, static_cast<std::uint32_t*>(nullptr), 0, Reduction::kOr);
  }
}

/// Ends a phase of a large collective: completes the group's copies, then synchronizes.
template <class G>
ANYSHMEM_INLINE void complete_phase(Rounds<G>& rounds) {
  if (rounds.one_node) {
    rounds.group.sync();
  } else {
    drain(rounds.group, rounds.call);
  }
  sync(rounds);
}

/// Opens a collective call. Null if a check failed.
template <class G, class... Arguments>
ANYSHMEM_INLINE Team* enter_team(G group, Call call, TeamHandle handle, Arguments... arguments) {
  if (!enter(group, call, std::uint64_t(handle), arguments...)) return nullptr;
  Team* team = require_team(group, call, handle);
  return team != nullptr ? device::in_global(team) : nullptr;
}

/// kSync, or kBarrier, which first completes the caller's operations. For the direct ones the
/// round's own fence does that. Returns 0, or 1 if a check failed.
template <class G>
ANYSHMEM_INLINE int synchronize(G group, Call call, TeamHandle handle, Collective kind) {
  Team* team = enter_team(group, call, handle);
  if (team == nullptr) return 1;
  const TraceScope traced(group, call, Activity::kBarrier);
  if (kind == Collective::kBarrier) complete_transfers(group, call);
  CollectiveGuard<G> rounds(group, call, *team, {kind});
  if (rounds.one_node) {
    sync_in_node(rounds);
  } else {
    Rounds<G> on_stack = rounds;  // So that the usual case keeps them in registers.
    sync(on_stack);
  }
  return 0;
}

}  // namespace anyshmem::detail
