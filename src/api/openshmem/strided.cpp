#include "api/openshmem/strided.hpp"

#include "api/openshmem/group.hpp"
#include "api/openshmem/statics.hpp"

namespace anyshmem::detail::openshmem {
namespace {

/// The bytes from the start of the first block to the end of the last.
std::size_t extent(const Strided& blocks, std::ptrdiff_t stride) {
  if (blocks.n_blocks == 0 || blocks.block == 0) return 0;
  if (stride < 0 || static_cast<std::size_t>(stride) < blocks.block) {
    throw Error("a stride is ", stride, ", but must be at least ", blocks.block);
  }
  std::size_t last = 0;
  if (__builtin_mul_overflow(blocks.n_blocks - 1, stride, &last) ||
      __builtin_add_overflow(last, blocks.block, &last)) {
    return kAbsurdSize;
  }
  return bytes_of(last, blocks.each);
}

/// Calls move(offset in dest, offset in source, bytes) for each stretch that is whole on both
/// sides.
template <class Move>
void for_each_stretch(const Strided& blocks, Move move) {
  const std::size_t bytes = blocks.block * blocks.each;
  const std::size_t dest_step = blocks.dest_stride * blocks.each;
  const std::size_t source_step = blocks.source_stride * blocks.each;
  if (bytes == 0 || blocks.n_blocks == 0) return;
  if (dest_step == bytes && source_step == bytes) return move(0, 0, blocks.n_blocks * bytes);
  for (std::size_t k = 0; k < blocks.n_blocks; ++k) move(k * dest_step, k * source_step, bytes);
}

std::size_t bytes_in(const Strided& blocks) { return blocks.n_blocks * blocks.block * blocks.each; }

PeerAddress operator+(PeerAddress place, std::size_t bytes) {
  return {place.address + bytes, place.peer_offset, place.pe};
}

}  // namespace

void put_strided(Call call, Strided blocks, int pe) {
  in_job(call, [&] {
    const PeerAddress to =
        locate(kGroup, call, in_heap(blocks.dest), extent(blocks, blocks.dest_stride), pe);
    check_buffer(call, blocks.source, extent(blocks, blocks.source_stride));
    const TraceScope traced(kGroup, call, Activity::kPut, bytes_in(blocks), to.pe);
    for_each_stretch(blocks, [&](std::size_t at, std::size_t from, std::size_t bytes) {
      move_to(kGroup, call, to + at, static_cast<const std::byte*>(blocks.source) + from, bytes,
              Completion::kBlocking);
    });
  });
}

void get_strided(Call call, Strided blocks, int pe) {
  in_job(call, [&] {
    const PeerAddress from =
        locate(kGroup, call, in_heap(blocks.source), extent(blocks, blocks.source_stride), pe);
    check_buffer(call, blocks.dest, extent(blocks, blocks.dest_stride));
    const TraceScope traced(kGroup, call, Activity::kGet, bytes_in(blocks), from.pe);
    for_each_stretch(blocks, [&](std::size_t to, std::size_t at, std::size_t bytes) {
      move_from(kGroup, call, static_cast<std::byte*>(blocks.dest) + to, from + at, bytes,
                Completion::kAtQuiet);
    });
    if (!from.is_direct()) drain(kGroup, call);  // One round trip for all the blocks.
  });
}

int alltoall_strided(Call call, TeamHandle handle, Strided blocks) {
  auto* dest = static_cast<std::byte*>(in_heap(blocks.dest));
  const auto* source = static_cast<const std::byte*>(in_heap(blocks.source));
  const auto body = [&] {
    Team* team = require_team(kGroup, call, handle);
    Strided all = blocks;
    all.n_blocks = bytes_of(blocks.n_blocks, team->size);
    check_heap(call, dest, extent(all, all.dest_stride));
    check_heap(call, source, extent(all, all.source_stride));
    const std::size_t bytes = bytes_in(blocks);
    // Only their starts, since strided arrays may interleave.
    if (team->size > 1 && bytes != 0) check_apart(call, dest, 1, source, 1);
    const TraceScope traced(kGroup, call, Activity::kCollective, bytes_in(all));
    CollectiveGuard rounds(kGroup, call, *team, {Collective::kAlltoalls, 0, bytes});
    sync(rounds);
    std::byte* ours = dest + team->rank * bytes * blocks.dest_stride;
    for (int step = 0; step < team->size; ++step) {
      const int peer = peer_at(*team, step);
      const std::byte* theirs = source + peer * bytes * blocks.source_stride;
      for_each_stretch(blocks, [&](std::size_t to, std::size_t from, std::size_t length) {
        push(kGroup, call, *team, peer, ours + to, theirs + from, length);
      });
    }
    complete_phase(rounds);
    return 0;
  };
  return in_job(call, body, 1);
}

}  // namespace anyshmem::detail::openshmem
