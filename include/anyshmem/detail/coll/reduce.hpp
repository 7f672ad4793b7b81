// Reduce and reduce-scatter.
//
// In a small or staged one every member receives every operand and adds them up in rank order. In a
// large one each member reduces one slice for everyone, so about twice the array passes through
// each. Either way all members get the same bits, run after run.
#pragma once

#include <anyshmem/detail/coll/reduce_halving.hpp>
#include <anyshmem/detail/coll/reduce_large.hpp>

namespace anyshmem::detail {

template <class G, class T>
ANYSHMEM_INLINE void reduce_small_across_nodes(Rounds<G>& rounds, const Reduce<T>& reduce) {
  const G group = rounds.group;
  // The upper quarter: with_reachable() may be using the start of each half.
  const Scratch scratch = GroupAccess<G>::scratch_of(rounds.team);
  auto* totals = reinterpret_cast<Accumulator<T>*>(scratch.data + scratch.bytes / 4 * 3);
  const auto count = unsigned(reduce.count);
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < count; i += group.size())
    totals[i] = widen(load_plain<T>(reduce.source + i));
  reduce_across_nodes(rounds, totals, count, reduce.op);
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < count; i += group.size()) {
    store_plain(reduce.dest + i, narrow<T>(totals[i]));
  }
  group.sync();
}

/// A large one by its phases, after its first synchronization.
template <class G, class T>
ANYSHMEM_OUTLINE void reduce_over_links(Rounds<G>& rounds, const Reduce<T>& reduce) {
  const PhasePlan plan = plan_of(rounds.team, reduce, GroupAccess<G>::reaches_heap());
  plan.for_each_phase([&](Phase phase) {
    if (combines(phase)) {
      combine_phase(rounds.group, rounds.call, rounds.team, reduce, plan, phase, {}, {});
      rounds.group.sync();
      sync(rounds);
    } else {
      store_phase(rounds.group, rounds.call, rounds.team, plan, phase, {});
      complete_phase(rounds);
    }
  });
}

/// All but those that take one round within a node.
template <class G, class T>
ANYSHMEM_OUTLINE void reduce_in_phases(Rounds<G> rounds, Reduce<T> reduce) {
  if (is_small(rounds.team, reduce) && !reduce.scatters()) {
    with_reachable(rounds, reduce.dest, reduce.bytes(), reduce.source, reduce.bytes(),
                   [&](void* dest, const void* source) {
                     reduce.dest = static_cast<T*>(dest);
                     reduce.source = static_cast<const T*>(source);
                     reduce_small_across_nodes(rounds, reduce);
                   });
    return;
  }
  const Team& team = rounds.team;
  sync(rounds);
  if (team.shares_gpu && GroupAccess<G>::reaches_heap()) {
    reduce_own_slice(rounds.group, team, reduce);
    complete_phase(rounds);
  } else if (const unsigned block = halving_block(team, reduce); block != 0) {
    reduce_by_halving(rounds, reduce, block);
    complete_phase(rounds);
  } else {
    reduce_over_links(rounds, reduce);
  }
  if (reduce.scatters() && scatter_result(team, reduce) != reduce.dest) {
    copy_here(rounds, reduce.dest, scatter_result(team, reduce), reduce.bytes());
    rounds.group.sync();
  }
}

template <class T>
ANYSHMEM_INLINE bool check_reduce(Call call, const Team& team, const Reduce<T>& reduce) {
  const bool stays_local = kChecked && is_small(team, reduce) && !reduce.scatters();
  return check_word(call, reduce.source, alignof(T)) && check_word(call, reduce.dest, alignof(T)) &&
         check_heap(call, reduce.source, reduce.source_bytes(team.size), stays_local) &&
         check_heap(call, reduce.dest, reduce.bytes(), stays_local) &&
         (reduce.is_in_place(team.size) ||
          check_apart(call, reduce.dest, reduce.bytes(), reduce.source,
                      reduce.source_bytes(team.size)));
}

/// Returns 0, or 1 if a check failed.
template <class G, class T>
ANYSHMEM_INLINE int reduce_inline(G group, Call call, TeamHandle handle, Reduce<T> reduce) {
  Team* team = enter_team(group, call, handle, address_of(reduce.dest), address_of(reduce.source),
                          reduce.count);
  if (team == nullptr || !check_reduce(call, *team, reduce)) return 1;
  const TraceScope traced(group, call, Activity::kReduction, reduce.source_bytes(team->size));
  CollectiveGuard<G> rounds(group, call, *team, reduce.signature());
  if (rounds.one_node && is_small(*team, reduce)) {
    with_reachable(rounds, reduce.dest, reduce.bytes(), reduce.source,
                   reduce.source_bytes(rounds.size), [&](void* dest, const void* source) {
                     reduce.dest = static_cast<T*>(dest);
                     reduce.source = static_cast<const T*>(source);
                     reduce_small_in_node(rounds, reduce);
                   });
  } else if (is_staged(*team, reduce.bytes())) {
    reduce_staged<G>(rounds, reduce);
  } else {
    reduce_in_phases(rounds, reduce);
  }
  return 0;
}

template <class G, class T>
ANYSHMEM_BULKY int reduce(G group, Call call, TeamHandle handle, Reduce<T> reduce) {
  return reduce_inline(group, call, handle, reduce);
}

}  // namespace anyshmem::detail
