// Synchronization, and the round that spans nodes in O(log nodes) steps.
#pragma once

#include <anyshmem/collective/arithmetic.hpp>
#include <anyshmem/collective/rounds.hpp>

namespace anyshmem::detail {

/// Reduces `values` over a team of several nodes, and synchronizes it. Each node's first member
/// collects its node, the leaders double up, and each hands the result down. Thread 0 passes every
/// header, so its acquires and fences form one chain; the others keep to their own elements.
template <class G, class T>
ANYSHMEM_OUTLINE void reduce_across_nodes(Rounds<G>& rounds, T* values, unsigned count,
                                          Reduction op) {
  const G group = rounds.group;
  const Team& team = rounds.team;
  const auto send = [&](int peer, unsigned slot) {
    if (group.rank() == 0) {
      device::fence(false);
      rounds.greet(rounds.record(peer), slot);
    }
    for (unsigned i = group.rank(); i < count; i += group.size()) {
      send_value(rounds, rounds.record(peer), slot, i, values[i]);
    }
  };
  // Both ends of an exchange put the lower node's value first, to get the same bits.
  enum Merge { kReplace, kOursFirst, kTheirsFirst };
  const auto receive = [&](int peer, unsigned slot, Merge merge) {
    if (group.rank() == 0) rounds.template hear<true>(peer, slot);
    for (unsigned i = group.rank(); i < count; i += group.size()) {
      const T theirs = receive_value<T>(rounds, peer, slot, i);
      const T ours = values[i];
      values[i] = merge == kReplace ? theirs
                                    : operate(op, merge == kOursFirst ? ours : theirs,
                                              merge == kOursFirst ? theirs : ours);
    }
  };

  // Slots: one per step, one for the node beyond the power of two, one per member of the node.
  const unsigned steps = doubling_steps(team.n_nodes);
  const unsigned fold_slot = steps;
  const unsigned local_slots = steps + 1;
  const int node = team.node;
  const int doubling = 1 << steps;
  const int folded = node ^ doubling;

  // Everyone runs the same outline, with each part at most once in the code.
  const bool leads = team.local_rank == 0;
  const bool doubles = leads && node < doubling;
  const int followers = leads ? team.node_size(node) - 1 : 0;
  const int children = followers + (doubles && folded < team.n_nodes ? 1 : 0);
  const auto child = [&](int k) {
    return k < followers ? team.rank_in(node, k + 1) : team.rank_in(folded, 0);
  };

  rounds.begin();
  for (int k = 0; k < children; ++k) {
    receive(child(k), k < followers ? local_slots + k + 1 : fold_slot, kOursFirst);
  }
  for (unsigned step = 0; step < (doubles ? steps : 1); ++step) {
    const int other = doubles ? node ^ (1 << step) : leads ? folded : node;
    const unsigned slot = doubles ? step : leads ? fold_slot : local_slots + team.local_rank;
    send(team.rank_in(other, 0), slot);
    receive(team.rank_in(other, 0), slot,
            !doubles       ? kReplace
            : node < other ? kOursFirst
                           : kTheirsFirst);
  }
  for (int k = children - 1; k >= 0; --k) {
    send(child(k), k < followers ? local_slots + k + 1 : fold_slot);
  }
  rounds.end();
}

/// Works on a copy, so that the caller's Rounds can stay in registers.
template <class G>
ANYSHMEM_OUTLINE void sync_across_nodes(Rounds<G> rounds) {
  reduce_across_nodes(rounds, static_cast<std::uint32_t*>(nullptr), 0, Reduction::kOr);
}

/// One round, after which every member sees what any member stored before it.
template <class G>
ANYSHMEM_INLINE void sync(Rounds<G>& rounds) {
  if (rounds.one_node) {
    rounds.begin();
    rounds.template greet_all<true>();
    rounds.template hear_all<true>();
    rounds.end();
  } else {
    sync_across_nodes(rounds);
    rounds.skip();
  }
}

/// Completes what the group has handed to the proxy.
template <class G>
ANYSHMEM_INLINE void drain(G group, Call call) {
  group.sync();
  if (group.rank() == 0) proxied_order(call, Verb::kQuiet);
  group.sync();
}

/// Ends a phase of a large collective: completes the group's copies, then synchronizes.
template <class G>
ANYSHMEM_INLINE void settle(Rounds<G>& rounds) {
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
  return require_team(group, call, handle);
}

/// kSync, or kBarrier, which first completes the caller's operations. For the direct ones the
/// round's own fence does that.
template <class G>
ANYSHMEM_INLINE void synchronize(G group, Call call, TeamHandle handle, Collective kind) {
  Team* team = enter_team(group, call, handle);
  if (team == nullptr) return;
  if (kind == Collective::kBarrier && !state().all_direct && !job_of(call)->all_direct) {
    drain(group, call);
  }
  Rounds<G> rounds(group, call, *team, {kind});
  sync(rounds);
}

}  // namespace anyshmem::detail
