// Broadcast and allgather of tiles, and what their reductions share with those.
//
// Each moves its data between two rounds, so no tensor is touched before its owner has entered, nor
// after it has left. All members pass the same box and strides. Each returns 0, or 1 if a check
// failed.
#pragma once

#include <anyshmem/detail/coll/barrier.hpp>
#include <anyshmem/detail/coll/transfer.hpp>
#include <anyshmem/detail/ops/tile.hpp>

namespace anyshmem::detail {

/// The bytes by which each member's box lies further on in an allgather's `dest`.
ANYSHMEM_INLINE std::size_t stacking_step(const Tile& tile) {
  return tile.extent(0) * tile.dest_strides[0] * tile.each;
}

/// Whether each element of the source is the one that it goes to, in a `dest` that is `shift` bytes
/// further on.
ANYSHMEM_INLINE bool is_in_place(const Tile& tile, const TileLayout& layout, std::size_t shift) {
  for (int d = 0; d < tile.ndim; ++d) {
    if (tile.extent(d) > 1 && tile.dest_strides[d] != tile.source_strides[d]) return false;
  }
  return address_of(tile.dest) + shift + layout.first.dest ==
         address_of(tile.source) + layout.first.source;
}

/// The tensors are symmetric, and the boxes the same or apart. Two boxes of one tensor may
/// interleave, so only the first element of each is looked for in the other.
ANYSHMEM_INLINE bool check_tensors(Call call, const Tile& tile, const TileLayout& layout,
                                   std::size_t stacked, std::size_t shift) {
  if (!kChecked || layout.planes == 0) return true;
  const TileSide dest = TileSide::dest_of(tile, stacked);
  const TileSide source = TileSide::source_of(tile);
  const std::uintptr_t to = address_of(tile.dest) + layout.first.dest;
  const std::uintptr_t from = address_of(tile.source) + layout.first.source;
  const bool are_apart =
      is_in_place(tile, layout, shift) || !(dest.holds(from) || source.holds(to));
  return check_heap(call, tile.dest, dest.reach()) &&
         check_heap(call, tile.source, source.reach()) &&
         require(call, are_apart || !job_of(call)->strict, {Cause::kOverlap, to, from});
}

/// Checks the call, and runs `middle(team, layout)` between its rounds, unless the tile is empty.
template <class G, class Middle>
ANYSHMEM_INLINE int tile_collective(G group, Call call, TeamHandle handle, const Tile& tile,
                                    Signature signature, int root, Middle middle) {
  Team* team = enter_team(group, call, handle, address_of(tile.dest), address_of(tile.source),
                          digest_of(tile), root);
  if (team == nullptr) return 1;
  const bool stacks = signature.kind == Collective::kTileAllgather;
  const std::size_t stacked = stacks ? team->size : 1;
  if (!insist(call, root >= 0 && root < team->size,
              {Cause::kBadRoot, std::uint64_t(std::int64_t{root}), std::uint64_t(team->size)}) ||
      !check_tile(call, tile, stacked)) {
    return 1;
  }
  const TileLayout layout = layout_of(tile);
  if (!check_tensors(call, tile, layout, stacked, stacks ? team->rank * stacking_step(tile) : 0)) {
    return 1;
  }

  const TraceScope traced(
      group, call,
      signature.kind == Collective::kTileReduce ? Activity::kReduction : Activity::kCollective,
      layout.bytes(),
      signature.kind == Collective::kTileBroadcast ? team->members()[root].record.pe : kNoPeer);
  const std::uint64_t shape = digest_of(tile) >> Signature::kShapeShift;
  signature.size = layout.bytes() | shape << Signature::kShapeShift;
  CollectiveGuard<G> rounds(group, call, *team, signature);
  sync(rounds);
  if (layout.planes != 0) middle(*team, layout);
  complete_phase(rounds);
  return 0;
}

/// Starts to store the box in every member's `dest`, `shift` bytes further on.
template <class G>
ANYSHMEM_OUTLINE void push_tile(G group, Call call, const Team& team, const Tile& tile,
                                const TileLayout& layout, std::size_t shift) {
  const int peers = team.size - (is_in_place(tile, layout, shift) ? 1 : 0);
  ANYSHMEM_NO_UNROLL
  for (int step = 0; step < peers; ++step) {
    start_planes<Source::kOwn>(Threads::of(group), call,
                               address_in_member(team, peer_at(team, step), tile.dest) + shift,
                               tile, layout, Completion::kAtQuiet);
  }
}

/// Within one GPU's memory the members load side by side. Over links, stores are faster.
template <class G>
ANYSHMEM_OUTLINE int broadcast_tile(G group, Call call, TeamHandle handle, const Tile& tile,
                                    int root) {
  return tile_collective(group, call, handle, tile,
                         {Collective::kTileBroadcast, std::uint32_t(root)}, root,
                         [&](const Team& team, const TileLayout& layout) {
                           if (!team.shares_gpu) {
                             if (team.rank == root) push_tile(group, call, team, tile, layout, 0);
                           } else if (team.rank != root || !is_in_place(tile, layout, 0)) {
                             start_planes<Source::kPeer>(Threads::of(group), call,
                                                         address_in_member(team, root, tile.source),
                                                         tile, layout, Completion::kAtQuiet);
                           }
                         });
}

/// Member k's box goes to every `dest`, k times its extent further along dimension 0.
template <class G>
ANYSHMEM_OUTLINE int allgather_tile(G group, Call call, TeamHandle handle, const Tile& tile) {
  return tile_collective(group, call, handle, tile, {Collective::kTileAllgather}, 0,
                         [&](const Team& team, const TileLayout& layout) {
                           push_tile(group, call, team, tile, layout,
                                     team.rank * stacking_step(tile));
                         });
}

/// Starts to store the box in every member's `dest`. The others make no call, and have it after the
/// caller's next barrier with them.
template <class G>
ANYSHMEM_OUTLINE int spread_tile(G group, Call call, TeamHandle handle, const Tile& tile) {
  const Team* team = enter_team(group, call, handle, address_of(tile.dest),
                                buffer_of(group, tile.source), digest_of(tile));
  if (team == nullptr || !check_tile(call, tile) ||
      !check_heap(call, tile.dest, TileSide::dest_of(tile).reach()) ||
      !check_buffer(call, tile.source, TileSide::source_of(tile).reach())) {
    return 1;
  }
  const TileLayout layout = layout_of(tile);
  const TraceScope traced(group, call, Activity::kCollective, layout.bytes());
  if (layout.planes != 0) push_tile(group, call, *team, tile, layout, 0);
  group.sync();
  return 0;
}

/// The collectives are complete when they return, so this only checks the team.
template <class G>
ANYSHMEM_INLINE int wait_for_tiles(G group, Call call, TeamHandle handle) {
  return enter_team(group, call, handle) != nullptr ? 0 : 1;
}

}  // namespace anyshmem::detail
