// What is timed.
#pragma once

#include <rocshmem/rocshmem.hpp>

#include "builds.hpp"

namespace bench {
namespace {  // NOLINT(google-build-namespaces): each unit needs kernels of its own.

using namespace rocshmem;

constexpr int kThreads = 256;
constexpr std::size_t kBytes = kCount * sizeof(float);

template <Row kRow>
__device__ inline void round_trip(Buffers buffers, int pe, std::uint64_t round) {
  for (int sender = 0; sender < 2; ++sender) {
    if (sender != pe) {
      if (threadIdx.x == 0) rocshmem_uint64_wait_until(buffers.signal, ROCSHMEM_CMP_GE, round);
      if constexpr (kRow == Row::kGroupRoundTrip) __syncthreads();
    } else if constexpr (kRow == Row::kGroupRoundTrip) {
      rocshmem_putmem_signal_nbi_wg(buffers.dest, buffers.source, kBytes, buffers.signal, round,
                                    ROCSHMEM_SIGNAL_SET, 1 - pe);
    } else {
      rocshmem_putmem_signal_nbi(buffers.dest, buffers.source, kBytes, buffers.signal, round,
                                 ROCSHMEM_SIGNAL_SET, 1 - pe);
    }
  }
}

/// `count` is an argument, so that the compiler knows no more of it than in most programs.
template <Row kRow>
__global__ void __launch_bounds__(kThreads)
    repeat(Buffers buffers, [[maybe_unused]] int count, int iterations) {
  [[maybe_unused]] const rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
  [[maybe_unused]] const rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
  for (int i = 1; i <= iterations; ++i) {
    if constexpr (kRow == Row::kBarrier) {
      rocshmem_barrier_all_wg();
    } else if constexpr (kRow == Row::kSum) {
      rocshmem_ctx_float_sum_reduce_wg(ctx, team, buffers.dest, buffers.source, count);
    } else if constexpr (kRow == Row::kAlltoall) {
      rocshmem_ctx_float_alltoall_wg(ctx, team, buffers.dest, buffers.source, count);
    } else if constexpr (kRow == Row::kBroadcast) {
      rocshmem_ctx_float_broadcast_wg(ctx, team, buffers.dest, buffers.source, count, 0);
    } else {
      round_trip<kRow>(buffers, rocshmem_my_pe(), i);
    }
  }
}

inline void launch(Row row, Buffers buffers, int iterations, hipStream_t stream) {
  constexpr decltype(&repeat<Row::kSum>) kKernels[] = {
      repeat<Row::kRoundTrip>, repeat<Row::kGroupRoundTrip>, repeat<Row::kBarrier>,
      repeat<Row::kSum>,       repeat<Row::kAlltoall>,       repeat<Row::kBroadcast>};
  hipLaunchKernelGGL(kKernels[static_cast<int>(row)], 1, row == Row::kRoundTrip ? 1 : kThreads, 0,
                     stream, buffers, kCount, iterations);
}

}  // namespace
}  // namespace bench
