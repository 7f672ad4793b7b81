// What one work-group does in a Jacobi solve.
//
// The plate is cut into strips of rows, one for each work-group of each PE. A strip needs only the
// edge rows of the strips above and below it, and gets them by put-with-signal whether they are on
// this PE or the next. So nothing ever waits for the whole grid, let alone the whole job.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>

#include "field.hpp"

namespace jacobi {

constexpr int kMaxThreads = 512;
constexpr int kBandRows = 4;  // A thread relaxes this many rows at once, to keep loads in flight.
constexpr int kSignalsPerStrip = 4;

/// Where the strips lie in the plate and in a PE's memory. A PE holds two generations of its
/// strips; each strip has a halo row, its own rows, and another halo row.
struct Layout {
  int size;
  int strips_per_pe;
  int strips;

  /// Rows start on cache lines, and have room for a read just past the plate.
  [[nodiscard]] __host__ __device__ int pitch() const { return size / 32 * 32 + 32; }
  [[nodiscard]] __host__ __device__ int first_row(int strip) const {
    return 1 + static_cast<int>(static_cast<std::int64_t>(size - 2) * strip / strips);
  }
  [[nodiscard]] __host__ __device__ int rows(int strip) const {
    return first_row(strip + 1) - first_row(strip);
  }
  [[nodiscard]] __host__ __device__ std::size_t strip_cells() const {
    return static_cast<std::size_t>((size - 2 + strips - 1) / strips + 2) * pitch();
  }
  [[nodiscard]] __host__ __device__ std::size_t generation_cells() const {
    return strip_cells() * strips_per_pe;
  }
  [[nodiscard]] __host__ __device__ int pe(int strip) const { return strip / strips_per_pe; }
  /// Where a row of the strip starts in a generation of its PE; row 0 is the upper halo.
  [[nodiscard]] __host__ __device__ std::size_t offset(int strip, int row) const {
    return strip_cells() * (strip % strips_per_pe) + static_cast<std::size_t>(row) * pitch();
  }
  /// Each halo has a signal per generation, so two that are under way cannot overtake each other.
  [[nodiscard]] __host__ __device__ int signal(int strip, bool lower_halo) const {
    return strip % strips_per_pe * kSignalsPerStrip + (lower_halo ? 2 : 0);
  }
};

/// Relaxes four columns, from `x` on, of the first `rows` (at most `kRows`) rows at `from`.
template <int kRows>
__device__ inline void relax(const float* from, float* to, int x, int rows, int size, int pitch) {
  float4 cells[kRows + 2] = {};
  float left[kRows] = {};
  float right[kRows] = {};
  for (int r = 0; r < kRows + 2; ++r) {
    if (r < rows + 2) cells[r] = *reinterpret_cast<const float4*>(&from[(r - 1) * pitch + x]);
  }
  for (int r = 0; r < kRows; ++r) {
    if (r < rows && x > 0) left[r] = from[r * pitch + x - 1];
    if (r < rows) right[r] = from[r * pitch + x + 4];
  }
  for (int r = 0; r < kRows; ++r) {
    const float4 above = cells[r];
    const float4 here = cells[r + 1];
    const float4 below = cells[r + 2];
    float4 out = here;
    if (x > 0 && x + 1 < size) out.x = average(above.x, below.x, left[r], here.y);
    if (x + 2 < size) out.y = average(above.y, below.y, here.x, here.z);
    if (x + 3 < size) out.z = average(above.z, below.z, here.y, here.w);
    if (x + 4 < size) out.w = average(above.w, below.w, here.z, right[r]);
    if (r < rows) *reinterpret_cast<float4*>(&to[r * pitch + x]) = out;
  }
}

/// What a strip needs to trade edge rows with the strip on one side of it.
struct Neighbour {
  bool exists;
  int pe;
  std::size_t edge;  // Our row that it needs,
  std::size_t halo;  // where that goes,
  int their_signal;  // and the signals that announce the rows.
  int our_signal;

  __device__ static Neighbour of(const Layout& layout, int strip, bool below) {
    const int other = below ? strip + 1 : strip - 1;
    if (other < 0 || other == layout.strips) return {};
    return {true,
            layout.pe(other),
            layout.offset(strip, below ? layout.rows(strip) : 1),
            layout.offset(other, below ? 0 : layout.rows(other) + 1),
            layout.signal(other, !below),
            layout.signal(strip, below)};
  }
};

/// Needs zeroed signals and a grid that is resident all at once. The result is in generation
/// `iterations % 2`. A wave calls `send` to put a row with a signal, and a thread `await` to wait
/// for one.
template <class Send, class Await>
__device__ inline void iterate(const Layout& layout, int pe, float* cells, std::uint64_t* signals,
                               int iterations, Send send, Await await) {
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const int strip = pe * layout.strips_per_pe + static_cast<int>(blockIdx.x);
  __shared__ Neighbour neighbours[2];
  if (thread < 2) neighbours[thread] = Neighbour::of(layout, strip, thread == 1);
  __syncthreads();

  const int rows = layout.rows(strip);
  const int pitch = layout.pitch();
  const int quads = (layout.size + 3) / 4;
  const int edges = rows > 1 ? 2 : 1;
  const int bands = (rows - edges + kBandRows - 1) / kBandRows;
  const std::size_t start = layout.offset(strip, 0);
  const std::size_t generation = layout.generation_cells();

  for (int step = 1; step <= iterations; ++step) {
    const int parity = step % 2;
    const float* from = cells + (1 - parity) * generation;
    float* to = cells + parity * generation;

    for (int i = thread; i < edges * quads; i += threads) {
      const std::size_t row = start + static_cast<std::size_t>(i < quads ? 1 : rows) * pitch;
      relax<1>(from + row, to + row, (i < quads ? i : i - quads) * 4, 1, layout.size, pitch);
    }
    __syncthreads();
    // The last two waves send an edge each, while the others go on. A neighbour is done with the
    // halo that this overwrites: it read it for the edge that we received last.
    for (int side = (threads - 1 - thread) / warpSize; side < 2; side += threads / warpSize) {
      const Neighbour& other = neighbours[side];
      if (!other.exists) continue;
      send(to + other.halo, to + other.edge, quads * std::size_t{4},
           signals + other.their_signal + parity, step, other.pe);
    }
    // The inner rows need no halo, and hide the time that the edges travel.
    for (int i = thread; i < bands * quads; i += threads) {
      const int first = 2 + i / quads * kBandRows;
      const std::size_t row = start + static_cast<std::size_t>(first) * pitch;
      relax<kBandRows>(from + row, to + row, i % quads * 4, rows - first, layout.size, pitch);
    }
    if (thread < 2 && neighbours[thread].exists) {
      await(signals + neighbours[thread].our_signal + parity, step);
    }
    __syncthreads();
  }
}

}  // namespace jacobi
