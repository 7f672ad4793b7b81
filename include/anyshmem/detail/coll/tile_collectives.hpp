// Broadcast, allgather and reduction of tiles.
//
// Each moves its data between two rounds, so no tensor is touched before its owner has entered, nor
// after it has left. All members pass the same box and strides. Each returns 0, or 1 if a check
// failed.
#pragma once

#include <anyshmem/detail/coll/barrier.hpp>
#include <anyshmem/detail/coll/combine.hpp>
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

/// Reduces the same rows of several arrays, in rank order, into several others.
template <class T>
ANYSHMEM_OUTLINE void combine_rows(Threads threads, Arrays out, Arrays in, Rows rows,
                                   Reduction op) {
  const bool aligned =
      (out.address | in.address | rows.bytes | rows.dest_step | rows.source_step) % 16 == 0;
  const std::size_t units = rows.bytes / (aligned ? sizeof(Vector) : sizeof(T));
  const std::size_t wanted = smaller<std::size_t>(units, kRow<Threads>);
  share_out(threads, rows.count, wanted, [&](Threads some, std::size_t k) {
    const Arrays to{out.peer_offsets, out.address + k * rows.dest_step, out.stride, out.count};
    const Arrays from{in.peer_offsets, in.address + k * rows.source_step, in.stride, in.count};
    if (aligned) {
      constexpr unsigned kLanes = sizeof(Vector) / sizeof(T);
      combine_units<T, kLanes, kLanes <= 4 ? 2 : 1>(some, to, from, 0, units, op);
    } else {
      combine_units<T, 1, 1>(some, to, from, 0, units, op);
    }
  });
}

/// The elements of a reduction. Calls `use` with one of their type, and returns whether there is a
/// type of that size.
template <class T>
struct NumbersOf {
  template <class Use>
  [[nodiscard]] ANYSHMEM_INLINE bool with_type(std::size_t each, Use use) const {
    if (each == sizeof(T)) use(T{});
    return each == sizeof(T);
  }
};

/// The same for callers that have no templates.
struct AnyNumbers {
  Number kind;
  bool is_known = true;

  template <class Use>
  [[nodiscard]] ANYSHMEM_INLINE bool with_type(std::size_t each, Use use) const {
    const auto one_of = [&](auto... types) {
      return (NumbersOf<decltype(types)>{}.with_type(each, use) || ...);
    };
    if (!is_known) return false;
    if (kind == Number::kFloat) return one_of(float{}, double{});
    return kind == Number::kSigned
               ? one_of(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{})
               : one_of(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
  }
};

/// The members take turns at pieces of the tile, and each calls `work(at, rows)` for its own. Only
/// one member touches an element, so all get the same bits, and a reduction works in place.
template <class Work>
ANYSHMEM_INLINE void for_own_pieces(const Team& team, const Tile& tile, const TileLayout& layout,
                                    std::size_t most_bytes, Work work) {
  const Rows& rows = layout.rows;
  const std::size_t share = Slices::of(layout.bytes(), team).each;
  const std::size_t width = smaller(smaller(share, most_bytes), rows.bytes);
  const std::size_t height = smaller((share + width - 1) / width, most_bytes / width);
  const std::size_t across = (rows.bytes + width - 1) / width;
  const std::size_t down = (rows.count + height - 1) / height;
  ANYSHMEM_NO_UNROLL
  for (std::size_t piece = team.rank; piece < layout.planes * down * across; piece += team.size) {
    const TileOffsets plane = plane_at(tile, layout, piece / across / down);
    const std::size_t row = piece / across % down * height;
    const std::size_t column = piece % across * width;
    work(TileOffsets{plane.dest + row * rows.dest_step + column,
                     plane.source + row * rows.source_step + column},
         Rows{smaller(height, rows.count - row), smaller(width, rows.bytes - column),
              rows.dest_step, rows.source_step});
  }
}

/// Packs each member's operands of a piece into `room` bytes of the scratch space, reduces them
/// there, and stores the result in every member.
template <class G, class Combine>
ANYSHMEM_OUTLINE void reduce_fetched_piece(G group, Call call, const Team& team, const Tile& tile,
                                           TileOffsets at, Rows rows, std::size_t room,
                                           Combine combine) {
  std::byte* scratch = GroupAccess<G>::scratch_of(team).data;
  ANYSHMEM_NO_UNROLL
  for (int step = 0; step < team.size; ++step) {
    const int peer = peer_at(team, step);
    start_rows<Source::kPeer>(
        Threads::of(group), call, address_in_member(team, peer, tile.source) + at.source,
        scratch + peer * room, {rows.count, rows.bytes, rows.bytes, rows.source_step},
        Completion::kAtQuiet);
  }
  drain(group, call);
  const std::size_t vectors = (rows.count * rows.bytes + sizeof(Vector) - 1) / sizeof(Vector);
  combine(Arrays::only(scratch), Arrays{nullptr, address_of(scratch), room, team.size},
          Rows{1, vectors * sizeof(Vector), 0, 0});
  group.sync();
  ANYSHMEM_NO_UNROLL
  for (int step = 0; step < team.size; ++step) {
    start_rows<Source::kOwn>(
        Threads::of(group), call, address_in_member(team, peer_at(team, step), tile.dest) + at.dest,
        scratch, {rows.count, rows.bytes, rows.dest_step, rows.bytes}, Completion::kAtQuiet);
  }
  drain(group, call);  // The scratch space is free again.
}

/// Within one node, operands are loaded where they lie.
template <class G, class Combine>
ANYSHMEM_INLINE void reduce_pieces(G group, Call call, const Team& team, const Tile& tile,
                                   const TileLayout& layout, Combine combine) {
  const std::size_t room = team.n_nodes == 1 ? kAbsurdSize
                                             : GroupAccess<G>::scratch_of(team).bytes / team.size /
                                                   kSliceInNode * kSliceInNode;
  for_own_pieces(team, tile, layout, room, [&](TileOffsets at, const Rows& rows) {
    if (team.n_nodes == 1) {
      combine(Arrays::in_node(team, static_cast<std::byte*>(tile.dest) + at.dest),
              Arrays::in_node(team, static_cast<const std::byte*>(tile.source) + at.source), rows);
    } else {
      reduce_fetched_piece(group, call, team, tile, at, rows, room, combine);
    }
  });
}

/// Every member gets the result, so `root` only has to be one of them.
template <class G, class Numbers>
ANYSHMEM_OUTLINE int reduce_tile(G group, Call call, TeamHandle handle, const Tile& tile,
                                 Reduction op, int root, Numbers numbers) {
  const std::size_t each = tile.each;
  if (!insist(call, numbers.with_type(each, [](auto /*number*/) {}), {Cause::kBadNumbers, each}) ||
      !check_word(call, tile.dest, each) || !check_word(call, tile.source, each)) {
    return 1;
  }
  const auto combine = [=](const Arrays& out, const Arrays& in, const Rows& rows) {
    static_cast<void>(numbers.with_type(each, [&](auto number) {
      combine_rows<decltype(number)>(Threads::of(group), out, in, rows, op);
    }));
  };
  return tile_collective(group, call, handle, tile, {Collective::kTileReduce, std::uint32_t(op)},
                         root, [&](const Team& team, const TileLayout& layout) {
                           reduce_pieces(group, call, team, tile, layout, combine);
                         });
}

/// The collectives above are complete when they return, so this only checks the team.
template <class G>
ANYSHMEM_INLINE int wait_for_tiles(G group, Call call, TeamHandle handle) {
  return enter_team(group, call, handle) != nullptr ? 0 : 1;
}

}  // namespace anyshmem::detail
