// A proxy that goes on without the PEs that are silent or lost.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "job.hpp"

namespace anyshmem::detail::test {
namespace {

class Isolation : public ::testing::TestWithParam<Mode> {};

// Together they would hold every frame and every slot for a large transfer.
TEST_P(Isolation, ManyStalledPeersHoldUpNoOtherAndLoseNothing) {
  constexpr int kLive = 5;
  constexpr std::size_t kBytes = 100 << 10;
  constexpr std::uint64_t kRounds = 100;
  Job job(GetParam(), kLive + 1, 8 + kBytes);
  std::memset(&job[0].heap[8], 7, kBytes);
  for (int pe = 1; pe < kLive; ++pe) job.fabric.stall(pe, true);
  for (std::uint64_t round = 1; round <= kRounds; ++round) {
    for (int pe = 1; pe <= kLive; ++pe) {
      job[0].kernels.post(put(pe, 8, &job[0].heap[8], round < kRounds ? 5000 : kBytes));
      job[0].kernels.post(ordered(atomic(pe, 0, AtomicOp::kAdd, 1)));
    }
    await([&] { return job[kLive].word(0) == round; });
  }
  for (int pe = 1; pe < kLive; ++pe) job.fabric.stall(pe, false);
  job[0].kernels.quiet();
  for (int pe = 1; pe <= kLive; ++pe) {
    EXPECT_EQ(job[pe].word(0), kRounds);
    EXPECT_EQ(std::memcmp(&job[pe].heap[8], &job[0].heap[8], kBytes), 0);
  }
  job.close();
}

TEST_P(Isolation, ALossEndsWhatWaitsForThatPeButFailsAGet) {
  Job job(GetParam(), 3, 1 << 20);
  job.fabric.stall(1, true);
  const std::uint64_t blocking =
      job[0].kernels.post(replying(put(1, 0, job[0].heap.data(), 1 << 20)));
  const std::uint64_t quiet = job[0].kernels.post(replying(bare_command(Opcode::kQuiet)));
  job[0].host.call(read(2, 0));
  EXPECT_FALSE(job[0].kernels.answered(quiet));
  job[0].proxy->lose(1);
  job[0].kernels.collect(blocking);
  job[0].kernels.collect(quiet);
  job[0].kernels.post(write(1, 0, 5));
  job[0].kernels.post(write(2, 0, 6));
  job[0].kernels.quiet();
  EXPECT_EQ(job[2].word(0), 6);
  EXPECT_EQ(job.drops, 1);

  job[2].kernels.post(get(1, 0, &job[2].heap[8], 1000));
  job[2].kernels.call(read(0, 0));
  job[2].proxy->lose(1);
  await([&] { return job.read_from_lost == 1; });
  const std::uint64_t futile = job[2].kernels.post(replying(bare_command(Opcode::kQuiet)));
  for (int i = 0; i < 2; ++i) job[2].kernels.call(read(0, 0));
  EXPECT_FALSE(job[2].kernels.answered(futile));
}

INSTANTIATE_TEST_SUITE_P(, Isolation, ::testing::Values(kIsolated, kIsolatedGpuDirect),
                         ::testing::PrintToStringParamName());

TEST(Silence, FlagsNeverPileUpNorHoldUpAQuiet) {
  Job job(kIsolated, 2);
  job[0].proxy->add_expendable(1, 64, 8);
  job[0].kernels.call(read(1, 0));
  job[0].kernels.post(ordered(atomic(1, 64, AtomicOp::kSet, 1)));
  await([&] { return job[1].word(64) == 1; });
  job[0].kernels.quiet();
  job.fabric.stall(1, true);
  constexpr std::uint64_t kFlags = 8 * Job::kMostHeld;
  for (std::uint64_t flag = 2; flag <= kFlags; ++flag) {
    job[0].kernels.post(ordered(atomic(1, 64, AtomicOp::kSet, flag)));
  }
  job[0].kernels.quiet();
  EXPECT_EQ(job.given_up, -1);
  job.fabric.stall(1, false);
  await([&] { return job[1].word(64) == kFlags; });
  job.close();
}

TEST(Silence, APeerIsGivenUpOnlyWhenTooMuchWaitsForIt) {
  Job job(kIsolated, 3);
  job.fabric.stall(1, true);
  const auto add = [&](std::uint64_t times) {
    for (std::uint64_t i = 0; i < times; ++i) job[0].kernels.post(atomic(1, 0, AtomicOp::kAdd, 1));
    job[0].kernels.call(read(2, 0));
  };
  add(Job::kMostHeld);
  EXPECT_EQ(job.given_up, -1);
  add(2 * Job::kMostHeld);
  EXPECT_EQ(job.given_up, 1);
  job[0].kernels.quiet();
}

}  // namespace
}  // namespace anyshmem::detail::test
