// Puts and gets of blocks that lie at regular distances.
#pragma once

#include <anyshmem/detail/path/move_rows.hpp>

namespace anyshmem::detail {

ANYSHMEM_INLINE std::size_t bytes_moved(const Strided& blocks) {
  return blocks.n_blocks * blocks.block * blocks.each;
}

ANYSHMEM_INLINE bool check_strides(Call call, const Strided& blocks) {
  const std::ptrdiff_t least = smaller(blocks.dest_stride, blocks.source_stride);
  const bool is_empty = blocks.n_blocks == 0 || blocks.block == 0;
  return require(call, is_empty || (least >= 0 && std::size_t(least) >= blocks.block),
                 {Cause::kBadStride, std::uint64_t(least), blocks.block});
}

/// The bytes from the start of the first block to the end of the last. The stride has been checked.
ANYSHMEM_INLINE std::size_t extent(const Strided& blocks, std::size_t stride) {
  if (blocks.n_blocks == 0 || blocks.block == 0) return 0;
  if (kChecked && blocks.n_blocks - 1 > (kAbsurdSize - blocks.block) / stride) return kAbsurdSize;
  return bytes_of((blocks.n_blocks - 1) * stride + blocks.block, blocks.each);
}

/// Blocks with no gaps on either side make one row.
ANYSHMEM_INLINE Rows rows_of(const Strided& blocks) {
  const Rows rows{blocks.n_blocks, blocks.block * blocks.each, blocks.dest_stride * blocks.each,
                  blocks.source_stride * blocks.each};
  const bool is_dense = rows.dest_step == rows.bytes && rows.source_step == rows.bytes;
  return is_dense ? Rows{1, bytes_moved(blocks), 0, 0} : rows;
}

template <Source kSource, class G>
ANYSHMEM_INLINE void transfer_strided(G group, Call call, const Strided& blocks, int pe) {
  constexpr bool kPuts = kSource == Source::kOwn;
  const void* local = kPuts ? blocks.source : blocks.dest;
  const void* remote = kPuts ? blocks.dest : blocks.source;
  if (!enter(group, call, address_of(remote), buffer_of(group, local), blocks.dest_stride,
             blocks.source_stride, blocks.block, blocks.n_blocks, pe) ||
      !check_strides(call, blocks)) {
    return;
  }
  const std::size_t written = extent(blocks, blocks.dest_stride);
  const std::size_t read = extent(blocks, blocks.source_stride);
  const PeerAddress at = locate_data(group, call, remote, kPuts ? written : read, pe);
  if (!at.valid() || !check_buffer(call, local, kPuts ? read : written)) return;
  const TraceScope traced(group, call, kPuts ? Activity::kPut : Activity::kGet, bytes_moved(blocks),
                          at.pe);
  const Rows rows = rows_of(blocks);
  move_and_complete<kSource>(group, call, at, rows.count, rows.bytes, [&](Completion completion) {
    move_rows<kSource>(group, Threads::of(group), call, at, local, rows, completion);
  });
}

template <class G>
ANYSHMEM_INLINE void put_strided(G group, Call call, Strided blocks, int pe) {
  transfer_strided<Source::kOwn>(group, call, blocks, pe);
}

template <class G>
ANYSHMEM_INLINE void get_strided(G group, Call call, Strided blocks, int pe) {
  transfer_strided<Source::kPeer>(group, call, blocks, pe);
}

}  // namespace anyshmem::detail
