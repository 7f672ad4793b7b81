// Tiles against a model. The second of two warpgroups makes the calls, while the first keeps out.
#pragma once

#include "support.hpp"

namespace test::tiles {

enum Kind { kPut, kGet, kBroadcast, kAllgather, kPulledSum, kPushedSum, kRootedSum, kKinds };
using Pair = nvshmemx::shape<int, int>;
using Layout = nvshmemx::Layout<Pair, nvshmemx::stride<int, ConstInt<1>>>;
using Tensor = nvshmemx::Tensor<float, Layout>;

static __global__ void move(Kind kind, Tensor source, Tensor dest, Pair start, Pair end, int root) {
  using namespace nvshmemx;  // NOLINT(google-build-using-namespace)
  constexpr auto kPush = NVLS_ONE_SHOT_PUSH_NBI;
  constexpr auto kPull = NVLS_ONE_SHOT_PULL_NBI;
  constexpr nvshmem_team_t kAll = NVSHMEM_TEAM_WORLD;
  if (threadIdx.x < 128) return;
  int result = 0;
  if (kind == kPut) {
    result = tile_put_warpgroup<Tensor, Tensor, Pair, PEER_PUSH_NBI>(source, dest, start, end,
                                                                     next(), 0);
  } else if (kind == kGet) {
    result = tile_get_warpgroup<Tensor, Tensor, Pair, PEER_PULL_NBI>(source, dest, start, end,
                                                                     previous(), 0);
  } else if (kind == kBroadcast && me() == root) {
    result =
        tile_broadcast_warpgroup<Tensor, Tensor, Pair, kPush>(kAll, source, dest, start, end, 0);
  } else if (kind == kAllgather) {
    result =
        tile_allgather_warpgroup<Tensor, Tensor, Pair, kPush>(kAll, source, dest, start, end, 0);
  } else if (kind == kPulledSum) {
    result =
        tile_sum_reduce_warpgroup<Tensor, Tensor, Pair, kPull>(kAll, source, dest, start, end, 0);
  } else if (kind == kPushedSum) {
    result = tile_sum_reduce_warpgroup<Tensor, Tensor, Pair, NVLS_TWO_SHOT_PUSH_NBI>(
        kAll, source, dest, start, end, root, 0);
  } else if (kind == kRootedSum) {
    result = tile_sum_rooted_reduce_warpgroup<Tensor, Tensor, Pair, kPull>(kAll, source, dest,
                                                                           start, end, root, 0);
  }
  EXPECT(result == 0 && tile_collective_wait_warpgroup<kPush>(kAll, 0) == 0);
}

inline void follow_the_model() {
  for (int turn = 0; turn < 3 * kKinds; ++turn) {
    const auto kind = Kind(turn % kKinds);
    const int rows = 1 + below(20);
    const int columns = 1 + below(40);
    const int root = below(pes());
    // The tile starts at (5, 9) of a matrix that may end within it, or before it.
    const int kept_rows = turn < kKinds ? rows : below(rows + 3) - 1;
    const int kept_columns = turn < kKinds ? columns : below(columns + 3) - 1;
    const int from_pitch = columns + below(4);
    const int to_pitch = 2 * columns + below(4);  // An allgather lays two tiles side by side.
    const Array<float> source(numbered<float>(rows * from_pitch, me()));
    const Array<float> dest(rows * pes() * to_pitch);
    move<<<1, 256>>>(kind, {source.at(), Layout({rows, columns}, {from_pitch, {}})},
                     {dest.at(), Layout({rows * pes(), 2 * columns}, {to_pitch, {}})}, {5, 9},
                     {5 + kept_rows, 9 + kept_columns}, root);

    std::vector<float> expected(rows * pes() * to_pitch);
    for (int pe = 0; pe < pes(); ++pe) {
      if ((kind <= kGet && pe != previous()) || (kind == kBroadcast && pe != root) ||
          (kind == kRootedSum && me() != root)) {
        continue;
      }
      const std::vector<float> theirs = numbered<float>(rows * from_pitch, pe);
      const int first = kind == kAllgather ? pe / 2 * rows * to_pitch + pe % 2 * columns : 0;
      for (int r = 0; r < rows && r < kept_rows; ++r) {
        for (int c = 0; c < columns && c < kept_columns; ++c) {
          expected[first + r * to_pitch + c] += theirs[r * from_pitch + c];
        }
      }
    }
    EXPECT(dest.read() == expected);
  }
}

}  // namespace test::tiles
