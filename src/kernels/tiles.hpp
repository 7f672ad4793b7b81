// The inner loops of large collectives, on arrays of whole vectors. A wave takes a tile at a time,
// which is eight loads for each of its threads.
#pragma once

#include <anyshmem/detail/coll/combine.hpp>

#include "kernels/elements.hpp"
#include "kernels/stages.hpp"

namespace anyshmem::detail::kernels {

inline constexpr unsigned kVectorsInTile = 8;

/// Which tiles a wave takes.
struct Turns {
  unsigned first;
  unsigned waves;
  /// Null if the waves take the tiles in turn. Otherwise those after their first go by tickets, so
  /// that waves on a crowded multiprocessor take fewer.
  std::uint32_t* tickets;

  ANYSHMEM_DEVICE_INLINE static Turns in_group() {
    return {this_wave().index, this_wave().count, nullptr};
  }
  ANYSHMEM_DEVICE_INLINE static Turns in_grid(const ChannelCall& call) {
    auto* tickets = reinterpret_cast<std::uint32_t*>(call.layout.own + call.layout.tickets_at);
    return {this_wave().index * gridDim.x + blockIdx.x, this_wave().count * gridDim.x, tickets};
  }

  /// A ticket is drawn with each tile, and the last one resets the counter for the next kernel.
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void take(unsigned tiles, Visit visit) const {
    const bool draws = tickets != nullptr && tiles > waves;
    ANYSHMEM_NO_UNROLL
    for (unsigned tile = first; tile < tiles;) {
      unsigned ticket = tile;
      if (draws && this_lane() == 0) ticket = device::atomic(AtomicOp::kAdd, tickets, 1U);
      visit(tile);
      if (draws) {
        if (this_lane() == 0 && ticket == tiles - 1) device::store_relaxed(tickets, 0U);
        ticket = __shfl(ticket, 0);
      }
      tile = waves + ticket;
    }
  }
};

/// This member's own arrays. Its MemberTable leads to the others.
struct Operands {
  std::byte* dest;
  const std::byte* source;
  std::size_t bytes;
  int members;
  int rank;
  bool to_all;  ///< Whether the result goes to every member, or only to `dest`.
};

/// A thread's kUnits vectors of a tile.
template <unsigned kUnits>
class TileShare {
 public:
  ANYSHMEM_DEVICE_INLINE static unsigned count_in(std::size_t bytes) {
    return unsigned((bytes + tile_bytes() - 1) / tile_bytes());
  }

  ANYSHMEM_DEVICE_INLINE TileShare(unsigned tile, std::size_t bytes) {
    const std::size_t begin = std::size_t{tile} * tile_bytes();
    const unsigned skipped = this_lane() * sizeof(Vector);
    at_ = begin + skipped;
    left_ = int(smaller<std::size_t>(bytes - begin, tile_bytes())) - int(skipped);
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool has(unsigned unit) const {
    return int(unit * row()) < left_;
  }
  ANYSHMEM_DEVICE_INLINE void load(Vector (&held)[kUnits], const std::byte* array) const {
    const auto* from = device::in_global(reinterpret_cast<const Vector*>(array + at_));
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      if (has(u)) held[u] = device::load_fresh(from + u * wave_lanes());
    }
  }
  ANYSHMEM_DEVICE_INLINE void store(std::byte* array, const Vector (&held)[kUnits]) const {
    std::byte* to = device::in_global(array + at_);
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      if (has(u)) store_plain(to + u * row(), held[u]);
    }
  }
  /// Each member starts with its successor, and ends with itself.
  ANYSHMEM_DEVICE_INLINE void store(const Operands& arrays, const Vector (&held)[kUnits]) const {
    int member = arrays.rank;
    ANYSHMEM_NO_UNROLL
    do {
      if (arrays.to_all) member = member + 1 < arrays.members ? member + 1 : 0;
      store(arrays.dest + (arrays.to_all ? member_table().dests[member] : 0), held);
    } while (member != arrays.rank);
  }

 private:
  ANYSHMEM_DEVICE_INLINE static unsigned row() { return wave_lanes() * sizeof(Vector); }
  ANYSHMEM_DEVICE_INLINE static unsigned tile_bytes() { return kUnits * row(); }

  std::size_t at_;
  int left_;
};

/// The sum, or the average, of more than half of kMembers arrays.
template <class T, int kMembers>
ANYSHMEM_DEVICE_INLINE void sum_tiles(const Operands& arrays, Turns turns, Average average) {
  constexpr unsigned kLanes = sizeof(Vector) / sizeof(T);
  constexpr unsigned kUnits = kVectorsInTile / kMembers;
  using Unit = Elements<T, kLanes>;
  const auto for_each_member = [&](auto visit) {
    ANYSHMEM_UNROLL
    for (int k = 0; k < kMembers; ++k) {
      if (k <= kMembers / 2 || k < arrays.members) visit(k);
    }
  };
  turns.take(TileShare<kUnits>::count_in(arrays.bytes), [&](unsigned tile) {
    const TileShare<kUnits> share(tile, arrays.bytes);
    Vector held[kMembers][kUnits] = {};
    for_each_member([&](int k) { share.load(held[k], arrays.source + member_table().sources[k]); });
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      float totals[kLanes] = {};
      for_each_member([&](int k) {
        accumulate<T>(totals, bit_cast<Unit>(held[k][u]), k == 0, Reduction::kSum);
      });
      average(totals);
      held[0][u] = narrow_lanes<T, Vector>(totals);
    }
    share.store(arrays, held[0]);
  });
}

/// Names one of those loops.
template <class Element, int kCount>
struct Sum {
  using T = Element;
  static constexpr int kMembers = kCount;
};

/// Calls `visit` with the Sum that suits the call, and returns false if there is none.
template <class Visit>
ANYSHMEM_DEVICE_INLINE bool with_sum(const ChannelCall& call, Visit visit) {
  const int members = call.layout.size;
  return call.operation.has_own_loops(members) &&
         with_usual_float(call.operation.type, [&](auto element) {
           using T = decltype(element);
           if (members == 2) return visit(Sum<T, 2>{});
           members <= 4 ? visit(Sum<T, 4>{}) : visit(Sum<T, kMaxFlaggedMembers>{});
         });
}

}  // namespace anyshmem::detail::kernels
