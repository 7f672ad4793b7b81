// The collectives that only move data: broadcast, fcollect and alltoall.
//
// Small ones are a single round. Large ones copy between synchronizations, so no array is touched
// before its owner has entered, nor after it has left. Within one GPU's memory each member pulls
// what it needs; elsewhere the data moves by stores.
#pragma once

#include <anyshmem/detail/coll/alltoall_by_node.hpp>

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
    pull(group, call, team, sender, args.dest_for(sender), args.source_for(rank), args.bytes);
  }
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

/// Up to 4 bytes at any address.
ANYSHMEM_INLINE std::uint32_t load_piece(const std::byte* from, unsigned bytes) {
  if (bytes >= 4 && address_of(from) % 4 == 0) return load_plain<std::uint32_t>(from);
  std::uint32_t piece = 0;
  for (unsigned k = 0; k < 4 && k < bytes; ++k) piece |= std::uint32_t(from[k]) << 8 * k;
  return piece;
}

ANYSHMEM_INLINE void store_piece(std::byte* to, std::uint32_t piece, unsigned bytes) {
  if (bytes >= 4 && address_of(to) % 4 == 0) return store_plain(to, piece);
  for (unsigned k = 0; k < 4 && k < bytes; ++k) to[k] = std::byte(piece >> 8 * k);
}

/// The same words as copy_small_in_node() moves, for a lone thread and whole pairs of vectors. Each
/// word would otherwise cost it two trips to memory, which a group's threads make side by side.
template <class G>
ANYSHMEM_OUTLINE void copy_small_in_pairs(Rounds<G> rounds, CopyCollective args) {
  constexpr unsigned kWords = sizeof(VectorPair) / 4;
  const auto words = unsigned(args.bytes / 4);
  const bool sends = !args.is_broadcast() || rounds.rank == args.root;
  ANYSHMEM_NO_UNROLL
  for (unsigned peer = 0; sends && peer < rounds.size; ++peer) {
    std::byte* record = rounds.neighbour(peer);
    ANYSHMEM_NO_UNROLL
    for (unsigned at = 0; at < words; at += kWords) {
      const auto pieces =
          Pieces<VectorPair>::of(load_plain<VectorPair>(args.source_for(peer) + at * 4));
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kWords; ++k) {
        rounds.send(record, rounds.rank, kHeaderWords + at + k, pieces.words[k]);
      }
    }
  }
  rounds.template send_headers<false>();
  rounds.template receive_headers<false>();
  ANYSHMEM_NO_UNROLL
  for (unsigned k = 0; k < (args.is_broadcast() ? 1 : rounds.size); ++k) {
    const unsigned peer = args.is_broadcast() ? args.root : k;
    ANYSHMEM_NO_UNROLL
    for (unsigned at = 0; at < words; at += kWords) {
      const auto pair = rounds.template receive<VectorPair>(peer, kHeaderWords + at);
      if (args.writes_dest(rounds.rank)) store_plain(args.dest_for(peer) + at * 4, pair);
    }
  }
  rounds.end();
}

template <class G>
ANYSHMEM_INLINE void copy_small_in_node(Rounds<G>& rounds, const CopyCollective& args) {
  if constexpr (std::is_same_v<G, Thread>) {
    if (args.bytes % sizeof(VectorPair) == 0 &&
        (address_of(args.dest) | address_of(args.source)) % sizeof(Vector) == 0) {
      return copy_small_in_pairs<G>(rounds, args);
    }
  }
  const G group = rounds.group;
  const int rank = rounds.rank;
  const auto bytes = unsigned(args.bytes);
  const unsigned words = (bytes + 3) / 4;
  const unsigned all = words * rounds.size;
  const unsigned sent = !args.is_broadcast() || rank == args.root ? all : 0;
  const unsigned received = args.is_broadcast() ? words : all;

  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < sent; i += group.size()) {
    const unsigned peer = i / words;
    const unsigned at = i % words * 4;
    rounds.send(rounds.neighbour(peer), rank, kHeaderWords + at / 4,
                load_piece(args.source_for(peer) + at, bytes - at));
  }
  rounds.template send_headers<false>();
  group.sync();  // The source has been read, should `dest` be the same.
  rounds
      .template receive_headers<false>();  // First, so that a mismatch shows before it can hang us.
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < received; i += group.size()) {
    const unsigned peer = args.is_broadcast() ? args.root : i / words;
    const unsigned at = i % words * 4;
    const auto piece = rounds.template receive<std::uint32_t>(peer, kHeaderWords + at / 4);
    if (args.writes_dest(rank)) store_piece(args.dest_for(peer) + at, piece, bytes - at);
  }
  rounds.end();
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

/// A large one among several GPUs, after its first synchronization.
template <class G>
ANYSHMEM_OUTLINE void copy_over_links(Rounds<G>& rounds, CopyCollective args) {
  const PhasePlan plan = plan_of(rounds.team, args);
  plan.for_each_phase([&](Phase phase) {
    store_phase(rounds.group, rounds.call, rounds.team, plan, phase, {});
    complete_phase(rounds);
  });
}

/// Whether this is an alltoall from memory that no peer can load, which rocSHMEM allows. It then
/// moves by stores even within one GPU, so the members must agree on that.
ANYSHMEM_INLINE bool has_local_source(const Team& team, const CopyCollective& args) {
  return args.kind == Collective::kAlltoall &&
         address_of(args.source) - team.job->heap_begin >= team.job->heap_bytes;
}

/// All but the small ones within a node.
template <class G>
ANYSHMEM_OUTLINE void copy_in_phases(Rounds<G> rounds, CopyCollective args) {
  const G group = rounds.group;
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
  if (team.shares_gpu && !has_local_source(team, args)) {
    pull_all(group, rounds.call, team, args);
    complete_phase(rounds);
  } else {
    copy_over_links(rounds, args);
  }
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
ANYSHMEM_BULKY int copy_collective(G group, Call call, TeamHandle handle, CopyCollective args) {
  Team* team = enter_team(group, call, handle, address_of(args.dest), address_of(args.source),
                          args.bytes, args.root);
  if (team == nullptr ||
      !check_copy_collective(call, *team, args, GroupAccess<G>::reaches_heap())) {
    return 1;
  }
  const TraceScope traced(group, call, Activity::kCollective, args.source_bytes(team->size),
                          args.is_broadcast() ? team->members()[args.root].record.pe : kNoPeer);
  Signature signature = args.signature();
  if (kCompared && args.bytes > small_words(*team) * 4 && has_local_source(*team, args)) {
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
  } else {
    copy_in_phases(rounds, args);
  }
  return 0;
}

}  // namespace anyshmem::detail
