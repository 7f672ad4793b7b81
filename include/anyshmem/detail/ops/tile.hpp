// Puts and gets of tiles. A group synchronizes on entry and on return, as in any put.
#pragma once

#include <anyshmem/detail/ops/context.hpp>
#include <anyshmem/detail/ops/tile_checks.hpp>
#include <anyshmem/detail/path/move_rows.hpp>

namespace anyshmem::detail {

/// Starts to move rows. One copy serves all groups, and all callers off the fast path.
template <Source kSource>
ANYSHMEM_OUTLINE void start_rows(Threads threads, Call call, PeerAddress remote, const void* local,
                                 Rows rows, Completion completion) {
  if (threads.index >= threads.count) return;
  move_rows<kSource>(Thread{}, threads, call, remote, local, rows, completion);
}

template <Source kSource>
ANYSHMEM_INLINE const void* local_side(const Tile& tile, TileOffsets at) {
  return pointer_to(kSource == Source::kOwn ? address_of(tile.source) + at.source
                                            : address_of(tile.dest) + at.dest);
}

/// `tensor` is element 0 of the peer's.
template <Source kSource>
ANYSHMEM_INLINE PeerAddress remote_side(PeerAddress tensor, TileOffsets at) {
  return tensor + (kSource == Source::kOwn ? at.dest : at.source);
}

/// Starts to move a tile that is not empty. Planes that have too few strips for all the threads
/// move side by side.
template <Source kSource>
ANYSHMEM_OUTLINE void start_planes(Threads threads, Call call, PeerAddress tensor, const Tile& tile,
                                   TileLayout layout, Completion completion) {
  const std::size_t strips = (layout.rows.bytes + sizeof(Vector) - 1) / sizeof(Vector) *
                             ((layout.rows.count + kStripRows - 1) / kStripRows);
  share_out(threads, layout.planes, strips, [&](Threads some, std::size_t plane) {
    const TileOffsets at = plane_at(tile, layout, plane);
    start_rows<kSource>(some, call, remote_side<kSource>(tensor, at), local_side<kSource>(tile, at),
                        layout.rows, completion);
  });
}

/// The same for any tile, with the usual single plane inline.
template <Source kSource, class G>
ANYSHMEM_INLINE void move_tile(G group, Call call, PeerAddress tensor, const Tile& tile,
                               const TileLayout& layout, Completion completion) {
  if (layout.planes == 1) {
    move_rows<kSource>(group, Threads::of(group), call, remote_side<kSource>(tensor, layout.first),
                       local_side<kSource>(tile, layout.first), layout.rows, completion);
  } else if (layout.planes != 0) {
    start_planes<kSource>(Threads::of(group), call, tensor, tile, layout, completion);
  }
}

template <Source kSource, class G>
ANYSHMEM_BULKY int transfer_tile(G group, Call call, const Tile& tile, int pe) {
  constexpr bool kPuts = kSource == Source::kOwn;
  const void* local = kPuts ? tile.source : tile.dest;
  const void* remote = kPuts ? tile.dest : tile.source;
  if (!enter(group, call, address_of(remote), buffer_of(group, local), digest_of(tile), pe) ||
      !check_tile(call, tile)) {
    return 1;
  }
  const int pes = rank_in_context(group, call).size;
  if (!insist(call, pe >= 0 && pe < pes,
              {Cause::kBadPe, std::uint64_t(std::int64_t{pe}), std::uint64_t(pes)})) {
    return 1;
  }
  const std::size_t written = TileSide::dest_of(tile).reach();
  const std::size_t read = TileSide::source_of(tile).reach();
  const PeerAddress at = locate(group, call, remote, kPuts ? written : read, pe);
  if (!at.valid() || !check_buffer(call, local, kPuts ? read : written)) return 1;

  const TileLayout layout = layout_of(tile);
  const TraceScope traced(group, call, kPuts ? Activity::kPut : Activity::kGet, layout.bytes(),
                          at.pe);
  move_and_complete<kSource>(group, call, at, layout.planes * layout.rows.count, layout.rows.bytes,
                             [&](Completion completion) {
                               move_tile<kSource>(group, call, at, tile, layout, completion);
                             });
  return 0;
}

/// Returns 0 once the source may be reused, or 1 if a check failed.
template <class G>
ANYSHMEM_INLINE int put_tile(G group, Call call, const Tile& tile, int pe) {
  return transfer_tile<Source::kOwn>(group, call, tile, pe);
}

/// Returns 0 with the data, or 1 if a check failed.
template <class G>
ANYSHMEM_INLINE int get_tile(G group, Call call, const Tile& tile, int pe) {
  return transfer_tile<Source::kPeer>(group, call, tile, pe);
}

}  // namespace anyshmem::detail
