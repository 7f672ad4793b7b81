// NVSHMEM's tiles. A tensor is the tile itself, and `start` says where it lies in a larger matrix,
// whose `boundary` clips it. Only kernels move tiles.
#pragma once

#include <anyshmem/detail/coll/tile_reduce.hpp>
#include <anyshmem/nvshmem/queries.hpp>
#include <anyshmem/nvshmem/tensors.hpp>

namespace anyshmem::detail::nvshmem {

/// Holds the arrays of a Tile until the end of the call.
template <class From, class To>
class Box {
 public:
  using Number = Element<std::remove_cv_t<typename From::value_type>>;

  /// A `Tuple` with no members turns clipping off.
  template <class Tuple>
  ANYSHMEM_DEVICE_INLINE Box(const From& source, const To& dest, const Tuple& start,
                             const Tuple& boundary)
      : dest_(dest.data()), source_(source.data()) {
    static_assert(sizeof(typename To::value_type) == sizeof(Number),
                  "the tensors' elements differ in size");
    spell(source.shape(), shape_);
    spell(source.shape(), extents_);
    spell(dest.shape(), dest_shape_);
    spell(source.stride(), source_strides_);
    spell(dest.stride(), dest_strides_);
    if constexpr (!std::is_empty_v<Tuple>) {
      Sizes first{};
      Sizes end{};
      spell(start, first);
      for (unsigned d = 0, count = spell(boundary, end); d < count; ++d) {
        const auto left = std::ptrdiff_t(end[d] - first[d]);
        extents_[d] = smaller<std::ptrdiff_t>(extents_[d], left < 0 ? 0 : left);
      }
    }
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Tile tile() const {
    return {dest_,  source_,  dest_strides_, source_strides_,
            zeros_, extents_, kRank,         sizeof(Number)};
  }

  /// The members' tiles fill `dest` along its contiguous dimension, and then along the other.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Tile tile_of_member(int member) const {
    static_assert(kRank <= 2, "an allgather takes tiles of one or two dimensions");
    const int along = dest_strides_[0] == 1 ? 0 : kRank - 1;
    const int across = kRank - 1 - along;
    const std::size_t place = member * shape_[along];
    const std::size_t line = kRank == 1 || dest_shape_[along] == 0 ? 0 : place / dest_shape_[along];
    Tile placed = tile();
    placed.dest =
        pointer_to(address_of(dest_) + ((place - line * dest_shape_[along]) * dest_strides_[along] +
                                        line * shape_[across] * dest_strides_[across]) *
                                           sizeof(Number));
    return placed;
  }

 private:
  static constexpr int kRank =
      ANYSHMEM_NV_STD::tuple_size<decltype(std::declval<From>().shape())>::value;
  using Sizes = std::size_t[kRank];

  /// Copies a tuple's members, and returns how many it has.
  template <unsigned kNext = 0, class Tuple>
  ANYSHMEM_DEVICE_INLINE static unsigned spell(const Tuple& tuple, Sizes& sizes) {
    if constexpr (kNext < ANYSHMEM_NV_STD::tuple_size<Tuple>::value) {
      static_assert(kNext < kRank, "a tuple has more members than the source has dimensions");
      sizes[kNext] = std::size_t(ANYSHMEM_NV_STD::get<kNext>(tuple));
      return spell<kNext + 1>(tuple, sizes);
    } else {
      return kNext;
    }
  }

  void* dest_;
  const void* source_;
  Sizes shape_{}, dest_shape_{}, source_strides_{}, dest_strides_{}, zeros_{}, extents_{};
};

ANYSHMEM_INLINE constexpr bool pushes(nvshmemx::tile_coll_algo_t algorithm) {
  return algorithm == nvshmemx::NVLS_ONE_SHOT_PUSH_NBI ||
         algorithm == nvshmemx::NVLS_TWO_SHOT_PUSH_NBI;
}

/// Where the program asks for one pull, its `dest` need not be symmetric.
template <nvshmemx::tile_coll_algo_t kAlgorithm, class G, class AnyBox>
ANYSHMEM_DEVICE_INLINE int reduce_for_all(G group, Call call, TeamHandle team, const AnyBox& box,
                                          Reduction op) {
  using Number = typename AnyBox::Number;
  const Tile tile = box.tile();
  if constexpr (kAlgorithm == nvshmemx::NVLS_ONE_SHOT_PULL_NBI) {
    if (tile.dest != tile.source)
      return reduce_tile_alone<Number>(group, call, team, tile, op, kEveryMember);
  }
  return reduce_tile(group, call, team, tile, op, 0, NumbersOf<Number>{});
}

}  // namespace anyshmem::detail::nvshmem

// clang-format off
#define ANYSHMEM_NV_TILE_CALL(name, Algorithm, before, after, ...) \
  template <class src_tensor_t, class dst_tensor_t, class tuple_t, nvshmemx::Algorithm algo> \
  ANYSHMEM_DEVICE_INLINE int name(ANYSHMEM_LIST before src_tensor_t src, dst_tensor_t dst, \
      tuple_t start_coord, tuple_t boundary, ANYSHMEM_LIST after uint64_t /*flag*/) { \
    const detail::nvshmem::Box<src_tensor_t, dst_tensor_t> box(src, dst, start_coord, boundary); \
    ANYSHMEM_BODY("nvshmemx::" #name, detail::Context::kDefault, __VA_ARGS__) }
#define ANYSHMEM_NV_TILE_ON_TEAM(name, after, ...) \
  ANYSHMEM_NV_TILE_CALL(name, tile_coll_algo_t, (nvshmem_team_t team,), after, __VA_ARGS__)

// The root of an all-reduce only says who does the work in NVSHMEM.
#define ANYSHMEM_NV_TILE_REDUCTIONS(G, s, stem, op) \
  ANYSHMEM_NV_TILE_ON_TEAM(stem##_reduce##s, (), \
      detail::nvshmem::reduce_for_all<algo>(G{}, call, ANYSHMEM_NV_TEAM_OF(team), box, detail::Reduction::op)) \
  ANYSHMEM_NV_TILE_ON_TEAM(stem##_reduce##s, (int /*root*/,), \
      detail::nvshmem::reduce_for_all<algo>(G{}, call, ANYSHMEM_NV_TEAM_OF(team), box, detail::Reduction::op)) \
  ANYSHMEM_NV_TILE_ON_TEAM(stem##_rooted_reduce##s, (int root,), \
      detail::reduce_tile_alone<typename decltype(box)::Number>(G{}, call, ANYSHMEM_NV_TEAM_OF(team), \
          box.tile(), detail::Reduction::op, root))

// Only the sender calls a broadcast. The wait after a push is what all members have in common.
#define ANYSHMEM_NV_TILES(G, s) \
  ANYSHMEM_NV_TILE_CALL(tile_put##s, tile_algo_t, (), (int pe,), detail::put_tile(G{}, call, box.tile(), pe)) \
  ANYSHMEM_NV_TILE_CALL(tile_get##s, tile_algo_t, (), (int pe,), detail::get_tile(G{}, call, box.tile(), pe)) \
  ANYSHMEM_NV_TILE_ON_TEAM(tile_broadcast##s, (), detail::spread_tile(G{}, call, ANYSHMEM_NV_TEAM_OF(team), box.tile())) \
  ANYSHMEM_NV_TILE_ON_TEAM(tile_allgather##s, (), \
      detail::spread_tile(G{}, call, ANYSHMEM_NV_TEAM_OF(team), box.tile_of_member(nvshmem_team_my_pe(team)))) \
  ANYSHMEM_NV_TILE_REDUCTIONS(G, s, tile_sum, kSum) ANYSHMEM_NV_TILE_REDUCTIONS(G, s, tile_min, kMin) \
  ANYSHMEM_NV_TILE_REDUCTIONS(G, s, tile_max, kMax) \
  template <nvshmemx::tile_coll_algo_t algo> \
  ANYSHMEM_DEVICE_INLINE int tile_collective_wait##s(nvshmem_team_t team, uint64_t /*flag*/) { \
    ANYSHMEM_BODY("nvshmemx::tile_collective_wait" #s, detail::Context::kDefault, detail::nvshmem::pushes(algo) \
        ? detail::synchronize(G{}, call, ANYSHMEM_NV_TEAM_OF(team), detail::Collective::kBarrier) \
        : detail::wait_for_tiles(G{}, call, ANYSHMEM_NV_TEAM_OF(team))) }

namespace anyshmem::nvshmem_tiles {
ANYSHMEM_NV_TILES(detail::Thread, )
ANYSHMEM_NV_TILES(detail::Wave, _warp)
ANYSHMEM_NV_TILES(detail::Warpgroup, _warpgroup)
ANYSHMEM_NV_TILES(detail::Workgroup, _block)
}  // namespace anyshmem::nvshmem_tiles
// clang-format on

namespace nvshmemx {
using namespace anyshmem::nvshmem_tiles;  // NOLINT(google-build-using-namespace)
}
