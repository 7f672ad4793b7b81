// Reductions of tiles. Either the members share the work and all get the result, or, `kAlone`, one
// that wants the result does all of the work itself.
#pragma once

#include <anyshmem/detail/coll/combine.hpp>
#include <anyshmem/detail/coll/tile_collectives.hpp>

namespace anyshmem::detail {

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
template <bool kAlone, class Work>
ANYSHMEM_INLINE void for_own_pieces(const Team& team, const Tile& tile, const TileLayout& layout,
                                    std::size_t most_bytes, Work work) {
  const Rows& rows = layout.rows;
  const std::size_t share = kAlone ? layout.bytes() : Slices::of(layout.bytes(), team).each;
  const std::size_t width = smaller(smaller(share, most_bytes), rows.bytes);
  const std::size_t height = smaller((share + width - 1) / width, most_bytes / width);
  const std::size_t across = (rows.bytes + width - 1) / width;
  const std::size_t down = (rows.count + height - 1) / height;
  ANYSHMEM_NO_UNROLL
  for (std::size_t piece = kAlone ? 0 : team.rank; piece < layout.planes * down * across;
       piece += kAlone ? 1 : team.size) {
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
/// there, and stores the result.
template <bool kAlone, class G, class Combine>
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
  for (int step = 0; step < (kAlone ? 1 : team.size); ++step) {
    const PeerAddress to = kAlone ? PeerAddress{address_of(tile.dest), 0, team.job->my_pe}
                                  : address_in_member(team, peer_at(team, step), tile.dest);
    start_rows<Source::kOwn>(Threads::of(group), call, to + at.dest, scratch,
                             {rows.count, rows.bytes, rows.dest_step, rows.bytes},
                             Completion::kAtQuiet);
  }
  drain(group, call);  // The scratch space is free again.
}

/// Within one node, operands are loaded where they lie.
template <bool kAlone, class G, class Combine>
ANYSHMEM_INLINE void reduce_pieces(G group, Call call, const Team& team, const Tile& tile,
                                   const TileLayout& layout, Combine combine) {
  const std::size_t room = team.n_nodes == 1 ? kAbsurdSize
                                             : GroupAccess<G>::scratch_of(team).bytes / team.size /
                                                   kSliceInNode * kSliceInNode;
  for_own_pieces<kAlone>(team, tile, layout, room, [&](TileOffsets at, const Rows& rows) {
    if (team.n_nodes == 1) {
      const std::byte* dest = static_cast<std::byte*>(tile.dest) + at.dest;
      combine(kAlone ? Arrays::only(dest) : Arrays::in_node(team, dest),
              Arrays::in_node(team, static_cast<const std::byte*>(tile.source) + at.source), rows);
    } else {
      reduce_fetched_piece<kAlone>(group, call, team, tile, at, rows, room, combine);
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
                           reduce_pieces<false>(group, call, team, tile, layout, combine);
                         });
}

/// For reduce_tile_alone().
inline constexpr int kEveryMember = -1;

/// Only `root` gets the result, unless that is kEveryMember. Its `dest` need not be symmetric, and
/// no other member's is looked at.
template <class T, class G>
ANYSHMEM_OUTLINE int reduce_tile_alone(G group, Call call, TeamHandle handle, const Tile& tile,
                                       Reduction op, int root) {
  Tile sources = tile;
  sources.dest = const_cast<void*>(tile.source);
  sources.dest_strides = tile.source_strides;
  if (!check_word(call, tile.source, sizeof(T))) return 1;
  const auto combine = [=](const Arrays& out, const Arrays& in, const Rows& rows) {
    combine_rows<T>(Threads::of(group), out, in, rows, op);
  };
  const auto reduce = [&](const Team& team, const TileLayout& /*of_sources*/) {
    if ((root == kEveryMember || root == team.rank) && check_tile(call, tile) &&
        check_word(call, tile.dest, sizeof(T)) &&
        check_buffer(call, tile.dest, TileSide::dest_of(tile).reach())) {
      reduce_pieces<true>(group, call, team, tile, layout_of(tile), combine);
    }
  };
  return tile_collective(group, call, handle, sources,
                         {Collective::kTileReduce, unsigned(op) | unsigned(root + 1) << 3},
                         root == kEveryMember ? 0 : root, reduce);
}

}  // namespace anyshmem::detail
