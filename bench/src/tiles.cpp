// How fast PE 0 moves rocSHMEM's tiles to or from PE 1, while the other PEs rest.

#include <rocshmem/rocshmem.hpp>

#include <algorithm>

#include "move.hpp"

namespace bench {
namespace {

using namespace rocshmem;

struct Matrix {
  using element_type = char;
  static constexpr int ndim = 2;
  char* data;
  std::size_t pitch;

  [[nodiscard]] __device__ char* data_handle() const { return data; }
  [[nodiscard]] __device__ std::size_t stride(int dim) const { return dim == 0 ? pitch : 1; }
};

struct Corner {
  std::size_t row;
  std::size_t column;

  [[nodiscard]] __device__ std::size_t get(int dim) const { return dim == 0 ? row : column; }
};

/// Moves a matrix as two tiles, its left half and its right half, so that no rows can be joined.
template <Move kMove>
__global__ void __launch_bounds__(kMostThreadsOfAMove)
    transfer_tiles(Matrix dest, Matrix source, std::size_t rows, int iterations) {
  const std::size_t width = dest.pitch / 2;
  for (int i = 0; i < 2 * iterations; ++i) {
    const Corner start{0, i % 2 * width};
    const Corner end{rows, start.column + width};
    if constexpr (kMove == Move::kGetWave) {
      rocshmem_tile_get_wave(dest, source, start, end, 1, 0);
    } else if constexpr (kMove == Move::kGetGroup) {
      rocshmem_tile_get_wg(dest, source, start, end, 1, 0);
    } else {
      if constexpr (kMove == Move::kPutWave) rocshmem_tile_put_wave(dest, source, start, end, 1, 0);
      if constexpr (kMove == Move::kPutGroup) rocshmem_tile_put_wg(dest, source, start, end, 1, 0);
      if (threadIdx.x == 0 && i % 2 == 1) rocshmem_quiet();
    }
  }
}

template <Move kMove>
Trial in_tiles(Workspace& space, std::size_t bytes) {
  const bool is_wave = kMove == Move::kPutWave || kMove == Move::kGetWave;
  const Grid grid{1, is_wave ? space.device.warpSize : 256};
  const std::size_t pitch = std::min(2 * kKiB, bytes);
  return trial_of(kMove, space, bytes, grid, 0, [=, &space](int iterations) {
    transfer_tiles<kMove><<<grid.groups, grid.threads, 0, space.stream()>>>(
        Matrix{space.dest(), pitch}, Matrix{space.source(), pitch}, bytes / pitch, iterations);
  });
}

}  // namespace

std::vector<Case> tile_cases() {
  const auto swept = [](const char* name, const char* description, auto prepare) {
    return Case{name, description, Unit::kGigabytesPerSecond, Sizes::kSweep, {64 * kMiB}, prepare};
  };
  return {
      swept("tile_put_wave", "put_wave in rows of 1 KiB", in_tiles<Move::kPutWave>),
      swept("tile_get_wave", "get_wave in rows of 1 KiB", in_tiles<Move::kGetWave>),
      swept("tile_put_wg", "put_wg in rows of 1 KiB", in_tiles<Move::kPutGroup>),
      swept("tile_get_wg", "get_wg in rows of 1 KiB", in_tiles<Move::kGetGroup>),
  };
}

}  // namespace bench
