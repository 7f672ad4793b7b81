// How fast PE 0 moves data to or from PE 1, while the other PEs rest.

#include "move.hpp"
#include "staging.hpp"

namespace bench {
namespace {

/// Each work-group moves its own piece, to completion, `iterations` times.
template <Move kMove>
__global__ void __launch_bounds__(kMostThreadsOfAMove)
    transfer(char* dest, const char* source, std::size_t bytes, std::size_t piece, int iterations) {
  const std::size_t start = blockIdx.x * piece;
  if (start >= bytes) return;
  const std::size_t length = bytes - start < piece ? bytes - start : piece;
  dest += start;
  source += start;
  [[maybe_unused]] const Staging staging{};
  for (int i = 0; i < iterations; ++i) {
    if constexpr (kMove == Move::kGetWave) {
      nvshmemx_getmem_warp(dest, source, length, 1);
    } else if constexpr (kMove == Move::kGetGroup) {
      nvshmemx_getmem_block(dest, source, length, 1);
    } else {
      if constexpr (kMove == Move::kPutWave) nvshmemx_putmem_nbi_warp(dest, source, length, 1);
      if constexpr (kMove == Move::kPutGroup) nvshmemx_putmem_nbi_block(dest, source, length, 1);
      if (threadIdx.x == staging.completer()) nvshmem_quiet();
    }
  }
}

template <Move kMove>
Trial in_kernel(Workspace& space, std::size_t bytes, Grid grid, std::size_t dest_offset = 0) {
  constexpr std::size_t kLine = 512;
  const std::size_t piece = (bytes + grid.groups * kLine - 1) / (grid.groups * kLine) * kLine;
  const std::size_t lent = Staging::bytes_for(transfer<kMove>, grid.threads);
  return trial_of(kMove, space, bytes, grid, dest_offset, [=, &space](int iterations) {
    // Work-groups that repeated their pieces on their own would keep them in cache, so a grid is
    // launched anew for each iteration, as a memcpy is.
    const int launches = grid.groups > 1 ? iterations : 1;
    for (int i = 0; i < launches; ++i) {
      transfer<kMove><<<grid.groups, grid.threads, lent, space.stream()>>>(
          space.dest() + dest_offset, space.source(), bytes, piece, iterations / launches);
    }
  });
}

template <Move kMove>
Trial by_wave(Workspace& space, std::size_t bytes) {
  return in_kernel<kMove>(space, bytes, {1, space.device.warpSize});
}

template <Move kMove, int kGroups, std::size_t kDestOffset = 0>
Trial by_groups(Workspace& space, std::size_t bytes) {
  return in_kernel<kMove>(space, bytes, {kGroups, 256}, kDestOffset);
}

Trial by_full_grid(Workspace& space, std::size_t bytes) {
  return in_kernel<Move::kPutGroup>(space, bytes,
                                    {4 * space.device.multiProcessorCount, kMostThreadsOfAMove});
}

Trial by_memcpy(Workspace& space, std::size_t bytes) {
  space.prepare(bytes);
  const auto run = [=, &space](int iterations) {
    return space.time_stream([&] {
      for (int i = 0; i < iterations && space.pe == 0; ++i) {
        HIP_CHECK(hipMemcpyAsync(space.dest(), space.source(), bytes, hipMemcpyDeviceToDevice,
                                 space.stream()));
      }
    });
  };
  return {{}, 2 * bytes, run, [=, &space] {
            return space.pe != 0 || space.dest_holds({bytes, 0});
          }};
}

Trial by_host(Workspace& space, std::size_t bytes) {
  space.prepare(bytes);
  const auto run = [=, &space](int iterations) {
    return Workspace::time_host([&] {
      for (int i = 0; i < iterations && space.pe == 0; ++i) {
        nvshmem_putmem(space.dest(), space.source(), bytes, 1);
        nvshmem_quiet();
      }
    });
  };
  return {{}, 2 * bytes, run, [=, &space] {
            return space.pe != 1 || space.dest_holds({bytes, 0});
          }};
}

}  // namespace

std::vector<Case> bandwidth_cases() {
  const auto swept = [](const char* name, const char* description, std::size_t headline,
                        auto prepare) {
    return Case{name, description, Unit::kGigabytesPerSecond, Sizes::kSweep, {headline}, prepare};
  };
  // Both are well beyond L2; a lone wave would take too long over the larger.
  constexpr std::size_t kLone = 64 * kMiB;
  constexpr std::size_t kGrid = 264 * kMiB;
  return {
      swept("memcpy", "hipMemcpy within one PE: the floor", kGrid, by_memcpy),
      swept("put_wave", "put and quiet by one wave", kLone, by_wave<Move::kPutWave>),
      swept("get_wave", "get by one wave", kLone, by_wave<Move::kGetWave>),
      swept("put_wg", "put and quiet by one work-group", kLone, by_groups<Move::kPutGroup, 1>),
      swept("get_wg", "get by one work-group", kLone, by_groups<Move::kGetGroup, 1>),
      swept("put_132", "put by 132 work-groups", kGrid, by_groups<Move::kPutGroup, 132>),
      swept("put_132_unaligned", "the same, with dest off by one byte", kGrid,
            by_groups<Move::kPutGroup, 132, 1>),
      swept("put_grid", "put by a grid that fills the PE's share", kGrid, by_full_grid),
      swept("put_host", "put and quiet by the host", 16 * kMiB, by_host),
  };
}

}  // namespace bench
