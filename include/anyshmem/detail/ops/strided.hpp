// Puts and gets of blocks that lie at regular distances.
#pragma once

#include <anyshmem/detail/path/choice.hpp>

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

/// Calls move(group, offset in dest, offset in source, bytes) for each run of bytes that is
/// contiguous on both sides. Short runs go to one thread each, and long ones to the whole group.
template <class G, class Move>
ANYSHMEM_INLINE void for_each_run(G group, const Strided& blocks, Move move) {
  const std::size_t dest_step = blocks.dest_stride * blocks.each;
  const std::size_t source_step = blocks.source_stride * blocks.each;
  std::size_t bytes = blocks.block * blocks.each;
  std::size_t runs = bytes == 0 ? 0 : blocks.n_blocks;
  if (dest_step == bytes && source_step == bytes && runs > 1) {
    bytes *= runs;
    runs = 1;
  }
  if constexpr (!std::is_base_of_v<Thread, G>) {
    ANYSHMEM_NO_UNROLL
    for (std::size_t k = group.rank(); bytes <= kShortCopyBytes && k < runs; k += group.size()) {
      move(Thread{}, k * dest_step, k * source_step, bytes);
    }
    if (bytes <= kShortCopyBytes) return;
  }
  ANYSHMEM_NO_UNROLL
  for (std::size_t k = 0; k < runs; ++k) move(group, k * dest_step, k * source_step, bytes);
}

/// Opens a strided call, and finds its symmetric side in the PE.
template <class G>
ANYSHMEM_INLINE PeerAddress enter_strided(G group, Call call, const Strided& blocks, bool is_put,
                                          int pe) {
  const void* local = is_put ? blocks.source : blocks.dest;
  const void* remote = is_put ? blocks.dest : blocks.source;
  if (!enter(group, call, address_of(remote), buffer_of(group, local), blocks.dest_stride,
             blocks.source_stride, blocks.block, blocks.n_blocks, pe) ||
      !check_strides(call, blocks)) {
    return PeerAddress::none();
  }
  const std::size_t written = extent(blocks, blocks.dest_stride);
  const std::size_t read = extent(blocks, blocks.source_stride);
  const PeerAddress at = locate(group, call, remote, is_put ? written : read, pe);
  return at.valid() && check_buffer(call, local, is_put ? read : written) ? at
                                                                          : PeerAddress::none();
}

template <class G>
ANYSHMEM_INLINE void put_strided(G group, Call call, Strided blocks, int pe) {
  const PeerAddress to = enter_strided(group, call, blocks, true, pe);
  if (!to.valid()) return;
  const TraceScope traced(group, call, Activity::kPut, bytes_moved(blocks), to.pe);
  const auto* source = static_cast<const std::byte*>(blocks.source);
  for_each_run(group, blocks, [&](auto mover, std::size_t at, std::size_t from, std::size_t bytes) {
    move_to(mover, call, to + at, source + from, bytes, Completion::kBlocking);
  });
  group.sync();
}

template <class G>
ANYSHMEM_INLINE void get_strided(G group, Call call, Strided blocks, int pe) {
  const PeerAddress from = enter_strided(group, call, blocks, false, pe);
  if (!from.valid()) return;
  const TraceScope traced(group, call, Activity::kGet, bytes_moved(blocks), from.pe);
  auto* dest = static_cast<std::byte*>(blocks.dest);
  for_each_run(group, blocks, [&](auto mover, std::size_t to, std::size_t at, std::size_t bytes) {
    move_from(mover, call, dest + to, from + at, bytes, Completion::kAtQuiet);
  });
  complete_moves(group, call, from);  // All the blocks share one round trip.
}

}  // namespace anyshmem::detail
