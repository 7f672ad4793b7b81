// The collectives that only move data: broadcast, fcollect and alltoall.
//
// Small and staged ones are a single round. Large ones copy between synchronizations, so no array
// is touched before its owner has entered, nor after it has left. Within one GPU's memory each
// member pulls what it needs; elsewhere the data moves by stores.
#pragma once

#include <anyshmem/detail/coll/alltoall_by_node.hpp>
#include <anyshmem/detail/coll/flagged.hpp>
#include <anyshmem/detail/coll/staged.hpp>

namespace anyshmem::detail {

/// The middle of a large collective within one GPU's memory, where loads cost no more than stores
/// and the cache serves all the readers of one source.
template <class G>
ANYSHMEM_INLINE void pull_all(G group, Call call, const Team& team, const CopyCollective& args) {
  const int rank = team.rank;
  const int size = team.size;
  const int senders = !args.is_broadcast() ? size : args.writes_dest(rank) ? 1 : 0;
  ANYSHMEM_NO_UNROLL
  for (int k = 0; k < senders; ++k) {
    const int sender = args.is_broadcast() ? args.root : (rank + k) % size;
    if (sender == rank && args.dest_for(sender) == args.source_for(rank)) continue;
    if constexpr (device::kIsGpu) {  // Every member is mapped, so this is all that pull() would do.
      const PeerAddress from = address_in_member(team, sender, args.source_for(rank));
      copy<Source::kPeer, true>(group, args.dest_for(sender), from.direct(), args.bytes);
    } else {
      pull(group, call, team, sender, args.dest_for(sender), args.source_for(rank), args.bytes);
    }
  }
}

/// The whole of such a collective. Each further call would cost it a good part of a round.
template <class G>
ANYSHMEM_SIDE_PATH void copy_in_one_gpu(Rounds<G> rounds, CopyCollective args) {
  sync_in_node(rounds);
  pull_all(rounds.group, rounds.call, rounds.team, args);
  rounds.group.sync();
  sync_in_node(rounds);
}

/// The phases of any other large one.
ANYSHMEM_INLINE PhasePlan plan_of(const Team& team, const CopyCollective& args) {
  PhasePlan plan{static_cast<std::byte*>(args.dest),
                 static_cast<const std::byte*>(args.source),
                 {args.dest_bytes(team.size), args.bytes}};
  if (args.kind == Collective::kAlltoall) {
    plan.add(Phase::kExchange);
  } else if (args.kind == Collective::kFcollect) {
    plan.source_is_slice = true;
    plan.add_gather(team);
  } else {
    plan.root = args.root;
    plan.spares_root = args.spares_root;
    if (team.size <= 2 || args.bytes * (team.size - 1) <= kFromRootBytes) {
      plan.add(Phase::kFromRoot);
    } else {
      // With no slice of its own, the root sends each byte once.
      plan.slices = Slices::cut(args.bytes, team.size - 1, Slices::unit_of(team));
      plan.add(Phase::kScatter);
      plan.add_gather(team);
    }
  }
  return plan;
}

/// Everyone ORs what it contributes into a zeroed result.
template <class G>
ANYSHMEM_INLINE void copy_small_across_nodes(Rounds<G>& rounds, const CopyCollective& args) {
  const G group = rounds.group;
  const int rank = rounds.rank;
  const std::size_t total = args.dest_bytes(rounds.size);
  const auto words = unsigned((total + 3) / 4);
  std::byte* scratch = GroupAccess<G>::scratch_of(rounds.team).data;
  auto* result = reinterpret_cast<std::uint32_t*>(scratch);

  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < words; i += group.size()) result[i] = 0;
  group.sync();
  if (!args.is_broadcast() || rank == args.root) {
    copy_here(rounds, scratch + (args.is_broadcast() ? 0 : rank * args.bytes), args.source,
              args.bytes);
  }
  group.sync();
  reduce_across_nodes(rounds, result, words, Reduction::kOr);
  if (args.writes_dest(rank)) copy_here(rounds, args.dest, scratch, total);
  group.sync();
}

/// Whether this is an alltoall from memory that no peer can load, which rocSHMEM allows. It then
/// moves by stores even within one GPU, so the members must agree on that.
ANYSHMEM_INLINE bool has_local_source(const Team& team, const CopyCollective& args) {
  return args.kind == Collective::kAlltoall &&
         address_of(args.source) - team.job->heap_begin >= team.job->heap_bytes;
}

/// Any across nodes, and a large one among several GPUs.
template <class G>
ANYSHMEM_OUTLINE void copy_over_links(Rounds<G> rounds, CopyCollective args) {
  const Team& team = rounds.team;
  const std::size_t total = args.dest_bytes(rounds.size);
  const bool by_node = !rounds.one_node && args.kind != Collective::kAlltoall;
  if (by_node && total <= small_words(team) * 4) {
    copy_small_across_nodes(rounds, args);
    return;
  }
  if (const unsigned largest = rounds.one_node ? 0 : combined_pieces(team, args); largest != 0) {
    alltoall_by_node(rounds, args, largest);
    return;
  }
  sync(rounds);
  const PhasePlan plan = plan_of(team, args);
  plan.for_each_phase([&](Phase phase) {
    store_phase(rounds.group, rounds.call, team, plan, phase, {});
    complete_phase(rounds);
  });
}

ANYSHMEM_INLINE bool check_copy_collective(Call call, const Team& team, const CopyCollective& args,
                                           bool takes_local_source = false) {
  const bool is_local = kChecked && takes_local_source && has_local_source(team, args);
  return require(
             call, args.root >= 0 && args.root < team.size,
             {Cause::kBadRoot, std::uint64_t(std::int64_t{args.root}), std::uint64_t(team.size)}) &&
         (is_local ? check_not_null(call, args.source, args.bytes)
                   : check_heap(call, args.source, args.source_bytes(team.size))) &&
         check_heap(call, args.dest, args.dest_bytes(team.size)) &&
         ((args.dest == args.source && (args.is_broadcast() || team.size == 1)) ||
          check_apart(call, args.dest, args.dest_bytes(team.size), args.source,
                      args.source_bytes(team.size)));
}

/// Runs `small` on the buffers, or on copies of them if the group cannot reach the heap.
template <class G, class Small>
ANYSHMEM_INLINE void with_reachable(const Rounds<G>& rounds, void* dest, std::size_t dest_bytes,
                                    const void* source, std::size_t source_bytes, Small small) {
  const Scratch scratch =
      GroupAccess<G>::reaches_heap() ? Scratch{} : GroupAccess<G>::scratch_of(rounds.team);
  std::byte* result = scratch.data + scratch.bytes / 2;
  if (!GroupAccess<G>::reaches_heap()) copy_here(rounds, scratch.data, source, source_bytes);
  small(GroupAccess<G>::reaches_heap() ? dest : result,
        GroupAccess<G>::reaches_heap() ? source : scratch.data);
  if (!GroupAccess<G>::reaches_heap()) copy_here(rounds, dest, result, dest_bytes);
}

/// Returns 0, or 1 if a check failed.
template <class G>
ANYSHMEM_INLINE int copy_collective_inline(G group, Call call, TeamHandle handle,
                                           CopyCollective args) {
  Team* team = enter_team(group, call, handle, address_of(args.dest), address_of(args.source),
                          args.bytes, args.root);
  if (team == nullptr ||
      !check_copy_collective(call, *team, args, GroupAccess<G>::reaches_heap())) {
    return 1;
  }
  const TraceScope traced(group, call, Activity::kCollective, args.source_bytes(team->size),
                          args.is_broadcast() ? team->members()[args.root].record.pe : kNoPeer);
  Signature signature = args.signature();
  if (kCompared && args.bytes > small_words(*team) * 4 && !is_staged(*team, args.bytes) &&
      has_local_source(*team, args)) {
    signature.detail = 1;
  }
  CollectiveGuard<G> rounds(group, call, *team, signature);
  if (rounds.one_node && args.bytes <= small_words(*team) * 4) {
    with_reachable(rounds, args.dest,
                   args.writes_dest(team->rank) ? args.dest_bytes(rounds.size) : 0, args.source,
                   args.source_bytes(rounds.size), [&](void* dest, const void* source) {
                     args.dest = dest;
                     args.source = source;
                     copy_small_in_node(rounds, args);
                   });
  } else if (is_staged(*team, args.bytes)) {
    copy_staged<G>(rounds, args);
  } else if (team->shares_gpu && !has_local_source(*team, args)) {
    copy_in_one_gpu<G>(rounds, args);
  } else {
    copy_over_links<G>(rounds, args);
  }
  return 0;
}

template <class G>
ANYSHMEM_BULKY int copy_collective(G group, Call call, TeamHandle handle, CopyCollective args) {
  return copy_collective_inline(group, call, handle, args);
}

}  // namespace anyshmem::detail
