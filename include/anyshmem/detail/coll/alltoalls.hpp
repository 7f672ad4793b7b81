// The alltoall of strided arrays.
#pragma once

#include <anyshmem/detail/coll/barrier.hpp>
#include <anyshmem/detail/coll/transfer.hpp>
#include <anyshmem/detail/ops/strided.hpp>

namespace anyshmem::detail {

/// `blocks` describes what one member sends to one other. Returns 0, or 1 if a check failed.
template <class G>
ANYSHMEM_BULKY int alltoall_strided(G group, Call call, TeamHandle handle, Strided blocks) {
  Team* team = enter_team(group, call, handle, address_of(blocks.dest), address_of(blocks.source),
                          blocks.dest_stride, blocks.source_stride, blocks.n_blocks);
  if (team == nullptr || !check_strides(call, blocks)) return 1;
  Strided all = blocks;
  all.n_blocks = bytes_of(blocks.n_blocks, team->size);
  // Only the arrays' starts must differ, since strided arrays may interleave.
  const std::size_t start = team->size > 1 && bytes_moved(blocks) != 0 ? 1 : 0;
  if (!check_heap(call, blocks.dest, extent(all, all.dest_stride)) ||
      !check_heap(call, blocks.source, extent(all, all.source_stride)) ||
      !check_apart(call, blocks.dest, start, blocks.source, start)) {
    return 1;
  }

  const TraceScope traced(group, call, Activity::kCollective, bytes_moved(all));
  CollectiveGuard<G> rounds(group, call, *team, {Collective::kAlltoalls, 0, bytes_moved(blocks)});
  sync(rounds);
  const std::size_t part = blocks.n_blocks * blocks.each;
  auto* dest = static_cast<std::byte*>(blocks.dest) + team->rank * part * blocks.dest_stride;
  for (int step = 0; step < team->size; ++step) {
    const int peer = peer_at(*team, step);
    const auto* source =
        static_cast<const std::byte*>(blocks.source) + peer * part * blocks.source_stride;
    move_rows<Source::kOwn>(group, Threads::of(group), call, address_in_member(*team, peer, dest),
                            source, rows_of(blocks), Completion::kAtQuiet);
  }
  complete_phase(rounds);
  return 0;
}

}  // namespace anyshmem::detail
