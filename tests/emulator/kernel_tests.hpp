// What the threads of a kernel see: positions, barriers, waves, atomics and progress.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "support.hpp"

namespace emulator_test {

TEST(Kernel, EveryThreadOfAGridRunsOnceAtItsPosition) {
  std::vector<int> visits(24 * 105);
  run(dim3(2, 3, 4), dim3(5, 7, 3), [&] {
    __syncthreads();
    const unsigned group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + hipBlockIdx_x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + hipThreadIdx_x;
    VERIFY(group == cpu::group_rank() && thread == cpu::thread_rank());
    VERIFY(cpu::in_kernel() && cpu::group_count() == 24 && cpu::group_size() == 105);
    ++visits[group * 105 + thread];
  });
  EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
}

TEST(Kernel, AHostThreadIsAWorkGroupOfOne) {
  EXPECT_FALSE(cpu::in_kernel());
  EXPECT_EQ(cpu::group_size(), 1U);
  EXPECT_EQ(cpu::wave_broadcast(7, 0), 7U);
  EXPECT_TRUE(cpu::agree(cpu::Scope::kGroup, 1));
}

TEST(Kernel, WaveSizeFollowsItsSetting) {
  const char* setting = std::getenv("ANYSHMEM_WAVE_SIZE");
  EXPECT_EQ(std::to_string(warpSize), setting != nullptr ? setting : "32");
}

TEST(Kernel, SharedMemoryBelongsToOneWorkGroup) {
  run(3, 1024, [] {
    __shared__ unsigned values[1024];
    values[threadIdx.x] = blockIdx.x;
    for (unsigned half = 512; half > 0; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half) values[threadIdx.x] += values[threadIdx.x + half];
    }
    if (threadIdx.x == 0) VERIFY(values[0] == 1024 * blockIdx.x);
  });
}

TEST(Kernel, BarriersDoNotWaitForThreadsThatEnded) {
  run(2, 100, [] {
    if (threadIdx.x % 2 == 1) return;
    VERIFY(__syncthreads_count(threadIdx.x < 10) == 5);
    if (threadIdx.x == 98) return;
    VERIFY(__syncthreads_and(threadIdx.x < 98) == 1);
    VERIFY(__syncthreads_and(threadIdx.x != 2) == 0 && __syncthreads_or(threadIdx.x == 2) == 1);
  });
}

inline __global__ void leave_early(int* survivors, int* unwound) {
  const std::unique_ptr<int, void (*)(int*)> guard(unwound, [](int* n) { atomicAdd(n, 1); });
  if (threadIdx.x % 4 == 0) cpu::exit_thread();
  __syncthreads();
  if (threadIdx.x % 4 == 3) cpu::exit_thread();
  atomicAdd(survivors, 1);
}

TEST(Kernel, ExitThreadEndsAThreadWithoutUnwindingIt) {
  int survivors = 0;
  int unwound = 0;
  leave_early<<<20, 8>>>(&survivors, &unwound);
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(survivors, 80);
  EXPECT_EQ(unwound, 80);
}

TEST(Kernel, ManyWorkGroupsRun) {
  std::atomic<std::uint64_t> sum = 0;
  run(100'000, 2, [&] { sum += blockIdx.x; });
  EXPECT_EQ(sum, std::uint64_t{100'000} * 99'999);
}

TEST(Wave, ShufflesStayInTheirSection) {
  run(1, 128, [] {
    const int self = static_cast<int>(threadIdx.x);
    const int lane = self % warpSize;
    VERIFY(__shfl(self, 3) == self - lane + 3);
    VERIFY(__shfl(self, 9, 8) == self / 8 * 8 + 1);
    VERIFY(__shfl_up(self, 2, 16) == (self % 16 < 2 ? self : self - 2));
    VERIFY(__shfl_down(self * 0.5, 5) == (lane + 5 < warpSize ? self + 5 : self) * 0.5);
    VERIFY(__shfl_xor_sync(0xffffffff, self, warpSize / 2) == (self ^ warpSize / 2));
    VERIFY(__shfl_xor(self, 4, 4) == ((self & 4) != 0 ? self - 4 : self));
    VERIFY(__shfl(make_int4(1, 2, 3, self), 0).w == self - lane);
    VERIFY(__reduce_add_sync(~0ULL, lane) == warpSize * (warpSize - 1) / 2);
    VERIFY(__match_any(lane / 4) == 0xfULL << lane / 4 * 4);
    VERIFY(cpu::wave_broadcast(self, 1) == self - lane + 1U);
  });
}

TEST(Wave, VotesCountOnlyTheActiveLanes) {
  run(1, warpSize + 6, [] {
    const unsigned lane = __lane_id();
    const bool partial = threadIdx.x >= cpu::wave_size();
    if (lane % 2 == 0 && lane < 6) {
      VERIFY(__ballot(lane != 2) == 0b10001);
      VERIFY(__all(lane < 6) == 1 && __any(lane == 1) == 0);
    } else if (lane < 6) {
      VERIFY(__activemask() == 0b101010);
    }
    VERIFY(__popcll(__ballot(1)) == (partial ? 6 : warpSize));
    if (lane < 2) VERIFY(__shfl_xor(lane, 1) == 1 - lane);
    __syncthreads();
  });
}

TEST(Wave, MaskedCallsPairUpAcrossBranches) {
  run(1, 8, [] {
    const unsigned lane = __lane_id();
    if (lane < 2) VERIFY(__ballot_sync(0b11U, 1) == 0b11);
    const unsigned partner =
        lane < 4 ? __shfl_sync(0xffU, lane, lane + 4) : __shfl_sync(0xffU, lane, lane - 4);
    VERIFY(partner == (lane ^ 4));
  });
}

TEST(Wave, AgreementNeedsEveryThreadAndEqualFingerprints) {
  for (const cpu::Scope scope : {cpu::Scope::kWave, cpu::Scope::kGroup}) {
    run(2, warpSize + 6, [=] {
      const unsigned lane = __lane_id();
      VERIFY(cpu::agree(scope, 5));
      VERIFY(!cpu::agree(scope, lane == 3 ? 1 : 2));
      if (lane != 3) VERIFY(!cpu::agree(scope, 5));
      __syncthreads();
      VERIFY(cpu::agree(scope, 6));
      if (lane != 3) VERIFY(!cpu::agree(scope, 6));
    });
  }
}

TEST(Wave, TilesActAsSmallWaves) {
  run(1, 64, [] {
    const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    unsigned sum = threadIdx.x;
    for (unsigned delta = tile.size() / 2; delta > 0; delta /= 2) sum += tile.shfl_down(sum, delta);
    VERIFY(tile.shfl(sum, 0) == tile.meta_group_rank() * 64 + 28);
    VERIFY(tile.ballot(tile.thread_rank() == 1) == 0b10);
    if (threadIdx.x % 4 != 0) return;
    const auto active = cg::coalesced_threads();
    VERIFY(active.size() == warpSize / 4U && active.thread_rank() == __lane_id() / 4);
  });
}

TEST(Atomics, GiveExactTotalsAcrossWorkGroups) {
  unsigned long long sum = 0;
  float real = 0;
  int highest = 0;
  unsigned wrapped = 0;
  unsigned bits = 0;
  run(20, 50, [&] {
    atomicAdd(&sum, 3);
    atomicSub_system(&sum, 1);
    atomicAdd(&real, 0.5F);
    atomicMax(&highest, blockIdx.x * threadIdx.x);
    atomicInc(&wrapped, 6);
    atomicOr(&bits, 1U << blockIdx.x);
  });
  EXPECT_EQ(sum, 2000U);
  EXPECT_EQ(real, 500);
  EXPECT_EQ(highest, 19 * 49);
  EXPECT_EQ(wrapped, 1000U % 7);
  EXPECT_EQ(bits, (1U << 20) - 1);
}

TEST(Progress, ASpinLockPassesAmongAllThreads) {
  int lock = 0;
  int count = 0;
  run(3, 20, [&] {
    while (atomicCAS(&lock, 0, 1) != 0) continue;
    const int seen = count;
    __threadfence();
    count = seen + 1;
    atomicExch(&lock, 0);
  });
  EXPECT_EQ(count, 60);
}

inline __global__ void count_down(volatile int* turn) {
  while (*turn != static_cast<int>(threadIdx.x)) {
  }
  *turn = *turn - 1;
}

TEST(Progress, AnEmptyLoopLetsLaterThreadsRun) {
  int turn = 39;
  count_down<<<1, 40>>>(&turn);
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(turn, -1);
}

TEST(Progress, ResidentWorkGroupsCanWaitForLaterOnes) {
  const auto groups = static_cast<int>(cpu::resident_groups());
  int turn = groups - 1;
  run(groups, 3, [&] {
    while (threadIdx.x == 0 && load(&turn) != static_cast<int>(blockIdx.x)) cpu::pause();
    __syncthreads();
    if (threadIdx.x == 2) atomicSub(&turn, 1);
  });
  EXPECT_EQ(turn, -1);
}

TEST(Progress, NoMoreWorkGroupsThanReportedAreResident) {
  int resident = 0;
  int most = 0;
  run(4 * cpu::resident_groups(), 1, [&] {
    atomicMax(&most, atomicAdd(&resident, 1) + 1);
    for (const auto start = wall_clock64(); wall_clock64() - start < 1'000'000;) continue;
    atomicSub(&resident, 1);
  });
  EXPECT_LE(most, static_cast<int>(cpu::resident_groups()));
}

}  // namespace emulator_test
