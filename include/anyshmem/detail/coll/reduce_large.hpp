// The steps of a large reduction.
//
// Operands travel by stores where `dest` has room for them. Where it has none, in place or in a
// reduce-scatter, they are loaded: scratch space would cost two rounds for each fill. Results
// always travel by stores.
#pragma once

#include <anyshmem/detail/coll/combine.hpp>
#include <anyshmem/detail/coll/copy_collective.hpp>

namespace anyshmem::detail {

/// Whether the operands fit in one round.
template <class T>
ANYSHMEM_INLINE bool is_small(const Team& team, const Reduce<T>& reduce) {
  return reduce.count <= small_words(team) / Pieces<Accumulator<T>>::kCount;
}

/// Where a large reduce-scatter puts its result at first. If `dest` lies in the source, peers may
/// still be reading there; only the member's own part of the source is free.
template <class T>
ANYSHMEM_INLINE T* scatter_result(const Team& team, const Reduce<T>& reduce) {
  return reduce.is_in_place(team.size) ? const_cast<T*>(reduce.source_for(team.rank)) : reduce.dest;
}

/// The middle of a large reduction within one GPU's memory: our slice, from everyone and to
/// everyone.
template <class G, class T>
ANYSHMEM_INLINE void reduce_own_slice(G group, const Team& team, const Reduce<T>& reduce) {
  const Slices slices = Slices::of(reduce.bytes(), team);
  const std::size_t first = slices.offset(team.rank) / sizeof(T);
  const bool scatters = reduce.scatters();
  combine<T>(group,
             scatters ? Arrays::only(scatter_result(team, reduce))
                      : Arrays::in_node(team, reduce.dest + first),
             Arrays::in_node(team, scatters ? reduce.source_for(team.rank) : reduce.source + first),
             scatters ? reduce.count : slices.bytes(team.rank) / sizeof(T), reduce.op);
}

/// The phases of any other large one, for a caller that can load from the heap or for one that
/// cannot.
template <class T>
ANYSHMEM_INLINE PhasePlan plan_of(const Team& team, const Reduce<T>& reduce, bool can_load) {
  const bool scatters = reduce.scatters();
  PhasePlan plan{
      reinterpret_cast<std::byte*>(scatters ? scatter_result(team, reduce) : reduce.dest),
      reinterpret_cast<const std::byte*>(reduce.source),
      scatters ? Slices{reduce.source_bytes(team.size), reduce.bytes()}
               : Slices::of(reduce.bytes(), team)};
  if (team.n_nodes > 1 || !can_load) {
    // Not for 16-bit floats, which a result for each node would round twice.
    if (std::is_same_v<T, Accumulator<T>> && !scatters && can_load && team.size > team.n_nodes) {
      plan.add(Phase::kCombineNode);
    }
    plan.add(Phase::kCombineFetched);
    if (!scatters) plan.add_gather(team);
  } else if (scatters || reduce.dest == reduce.source || reduce.bytes() < kLandedBytes) {
    plan.add(Phase::kCombineLoaded);
  } else {
    // Only equal slices fit in `dest` side by side. They leave a short tail.
    const std::size_t each = reduce.bytes() / kSliceInNode / team.size * kSliceInNode;
    plan.slices = {each * team.size, each};
    plan.add(Phase::kExchange);
    plan.add(Phase::kCombineLanded);
    plan.add_gather(team);
  }
  return plan;
}

/// Where this member's slice of the result goes.
template <class T>
ANYSHMEM_INLINE std::byte* own_result(const Team& team, const Reduce<T>& reduce,
                                      const PhasePlan& plan) {
  return plan.dest + (reduce.scatters() ? 0 : plan.slices.offset(team.rank));
}

/// Phase::kCombineFetched, through `room` if that is larger than the scratch space. Each
/// participant fetches into its own part of it, so none waits for another.
template <class G, class T>
ANYSHMEM_OUTLINE void combine_fetched(G group, Call call, const Team& team, const Reduce<T>& reduce,
                                      const PhasePlan& plan, Participant participant,
                                      Scratch room) {
  const bool by_node = plan.has(Phase::kCombineNode);
  const unsigned count = by_node ? team.n_nodes : team.size;
  if (const Scratch scratch = GroupAccess<G>::scratch_of(team); scratch.bytes > room.bytes)
    room = scratch;
  const std::size_t fitting = room.bytes / count / kFetchBytes;
  const std::size_t participants =
      fitting == 0 ? 1 : smaller<std::size_t>(fitting, participant.count);
  const std::size_t chunk = room.bytes / (participants * count) / kSliceInNode * kSliceInNode;
  std::byte* operands = room.data + participant.index * chunk * count;

  const Slices parts = Slices::cut(plan.slices.bytes(team.rank), participants, kTileBytes);
  const std::size_t end = parts.offset(int(participant.index) + 1);
  const std::byte* from = (by_node ? plan.dest : plan.source) + plan.slices.offset(team.rank);
  std::byte* to = own_result(team, reduce, plan);
  const unsigned first =
      (by_node ? team.node : team.rank) + 1 + copier_of(group, participant).index;
  ANYSHMEM_NO_UNROLL
  for (std::size_t at = parts.offset(int(participant.index)); at < end; at += chunk) {
    const std::size_t length = smaller(chunk, end - at);
    ANYSHMEM_NO_UNROLL
    for (unsigned step = 0; step < count; ++step) {
      const int k = int((first + step) % count);
      pull(group, call, team, by_node ? delegate(team, k, team.rank) : k, operands + k * chunk,
           from + at, length);
    }
    if (team.n_nodes > 1) drain(group, call);
    std::byte* result = GroupAccess<G>::reaches_heap() ? to + at : operands;
    combine_shared_out<T>(group, {}, Arrays::only(result), 0,
                          {nullptr, address_of(operands), chunk, int(count)}, length, reduce.op);
    if (!GroupAccess<G>::reaches_heap())
      pull(group, call, team, team.rank, to + at, result, length);
    group.sync();
  }
}

/// The phases of arithmetic whose operands are all in this node.
template <class G, class T>
ANYSHMEM_OUTLINE void combine_mapped(G group, const Team& team, const Reduce<T>& reduce,
                                     const PhasePlan& plan, Phase phase, Participant participant) {
  const Slices& slices = plan.slices;
  const auto from_node = [&](const Arrays& out, std::size_t at, std::size_t bytes) {
    combine_shared_out<T>(group, participant, out, out.count > 1 ? team.rank + 1 : 0,
                          Arrays::in_node(team, plan.source + at), bytes, reduce.op);
  };
  std::byte* result = own_result(team, reduce, plan);
  if (phase == Phase::kCombineLoaded) {
    from_node(reduce.scatters() ? Arrays::only(result) : Arrays::in_node(team, result),
              slices.offset(team.rank), slices.bytes(team.rank));
  } else if (phase == Phase::kCombineNode) {
    ANYSHMEM_NO_UNROLL
    for (int owner = team.local_rank; owner < team.size; owner += team.node_size(team.node)) {
      from_node(Arrays::only(plan.dest + slices.offset(owner)), slices.offset(owner),
                slices.bytes(owner));
    }
  } else {
    combine_shared_out<T>(group, participant, Arrays::only(result), 0,
                          {nullptr, address_of(plan.dest), slices.each, team.size}, slices.each,
                          reduce.op);
    // Every member reduces the tail for itself.
    from_node(Arrays::only(plan.dest + slices.total), slices.total, reduce.bytes() - slices.total);
  }
}

/// A phase that does arithmetic. It is complete when every participant has returned.
template <class G, class T>
ANYSHMEM_INLINE void combine_phase(G group, Call call, const Team& team, const Reduce<T>& reduce,
                                   const PhasePlan& plan, Phase phase, Participant participant,
                                   Scratch room) {
  if (phase == Phase::kCombineFetched) {
    combine_fetched(group, call, team, reduce, plan, participant, room);
  } else {
    combine_mapped(group, team, reduce, plan, phase, participant);
  }
}

}  // namespace anyshmem::detail
