// Transfers that the network makes by itself, between registered memory.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "job.hpp"

namespace anyshmem::detail::test {
namespace {

TEST(Rma, ServesAGpuOnlyIfTheNetworkReachesItsMemory) {
  for (const bool reaches : {false, true}) {
    Job job({.name = "", .is_host = false, .rma = true, .reaches_gpu_memory = reaches}, 2);
    job[0].kernels.post(write(1, 8, 7));
    job[0].kernels.quiet();
    EXPECT_EQ(job[1].word(8), 7);
    job.close();
    EXPECT_EQ(job.fabric.endpoints[0].bytes_by_rma != 0, reaches);
  }
}

TEST(Rma, AStalledPeerHoldsUpOnlyTheQuiet) {
  Job job(kRma, 3);
  job[0].kernels.call(read(1, 0));  // Its keys are known from here on.
  job.fabric.stall(1, true);
  job[0].kernels.post(write(1, 0, 5));
  auto quiet = std::async(std::launch::async, [&] { job[0].kernels.quiet(); });
  job[0].kernels.post(write(2, 0, 6));
  await([&] { return job[2].word(0) == 6; });
  EXPECT_EQ(job[2].kernels.call(atomic(0, 0, AtomicOp::kAdd, 1))[0], 0);
  EXPECT_EQ(quiet.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  job.fabric.stall(1, false);
  quiet.get();
  EXPECT_EQ(job[1].word(0), 5);
  job.close();
}

TEST(Rma, APieceThatIsRegisteredLateIsFoundAndCloseDeregistersAll) {
  std::uint64_t late = 9;
  Job job(kRma, 2);
  EXPECT_EQ(job[0].kernels.call(read(1, 0))[0], 0);
  job[1].proxy->expose(8192, reinterpret_cast<std::byte*>(&late), sizeof late);
  EXPECT_EQ(job[0].kernels.call(read(1, 8192))[0], 9);
  job.close();
  EXPECT_THAT(job.fabric.endpoints[1].registered, ::testing::Each(::testing::IsEmpty()));
}

TEST(Rma, TakesOnlyLongTransfersBetweenExposedPiecesAndSplitsThemAtBothSidesBorders) {
  Mode mode = kGpuDirect;
  mode.traits.needs_registered_buffers = true;
  Job job(mode, 2, 8192);
  std::ranges::generate(job[0].heap, [count = 0]() mutable { return std::byte(++count % 251); });
  const std::vector<std::byte> unexposed(job[0].heap);
  const auto by_rma = [&](const std::byte* from, std::uint64_t offset, std::size_t bytes) {
    job[0].kernels.post(put(1, offset, from, bytes));
    job[0].kernels.quiet();
    EXPECT_EQ(std::memcmp(&job[1].heap[offset], from, bytes), 0);
    const std::scoped_lock lock(job.fabric.mutex);
    return std::exchange(job.fabric.endpoints[0].bytes_by_rma, 0);
  };
  EXPECT_EQ(by_rma(&job[0].heap[3500], 3000, 2000), 2000);
  EXPECT_EQ(by_rma(job[0].heap.data(), 3000, 199), 0);
  EXPECT_EQ(by_rma(unexposed.data(), 1000, 2000), 0);
  job[1].proxy->withdraw(4096);
  job[0].proxy->withdraw(4096);
  EXPECT_EQ(by_rma(job[0].heap.data(), 3000, 2000), 0);
  EXPECT_EQ(by_rma(job[0].heap.data(), 2000, 2000), 2000);
  job.close();
}

// The test's network refuses a key whose range has been deregistered.
TEST(Rma, APieceThatAPeerHasRegisteredAnewIsReachedByItsNewKey) {
  Job job(kGpuDirect, 2);
  for (int round = 1; round <= 3; ++round) {
    const std::vector data(1000, std::byte(round));
    job[0].kernels.post(put(1, 0, data.data(), data.size()));
    job[0].kernels.quiet();
    EXPECT_EQ(job[1].heap[999], std::byte(round));
    // In the first round, only the peer has returned the piece before the heap takes it again.
    for (int pe = round == 1 ? 1 : 0; pe < 2; ++pe) job[pe].proxy->withdraw(0);
    for (int pe = 0; pe < 2; ++pe) job[pe].proxy->expose(0, job[pe].heap.data(), 2048);
  }
  job.close();
  EXPECT_EQ(job.fabric.endpoints[0].bytes_by_rma, 3000);
}

TEST(Rma, AGpuFlushesACardsWritesBeforeAnyoneIsToldOfThem) {
  const std::vector<std::uint64_t> data(100, 5);
  std::vector<std::uint64_t> got(100);
  std::array<std::atomic<int>, 2> flushes{};
  std::atomic<bool> came_between = false;
  Job job(kGpuDirect, 2);
  job[0].access.on_network_flush = [&] { ++flushes[0]; };
  job[1].access.on_network_flush = [&] {
    job[1].access.flush();  // A signal that was queued earlier now shows.
    if (flushes[1]++ == 0) came_between = job[1].word(800) == 5 && job[1].word(0) == 0;
  };
  job[0].kernels.post(put(1, 8, data.data(), 800));
  job[0].kernels.post(ordered(atomic(1, 0, AtomicOp::kAdd, 1)));
  await([&] { return job[1].word(0) == 1; });
  EXPECT_TRUE(came_between);

  job[0].kernels.quiet();
  const int before = flushes[1];
  job[0].kernels.post(put(1, 8, data.data(), 800));
  job[0].kernels.quiet();
  EXPECT_GT(flushes[1], before);

  EXPECT_EQ(flushes[0], 0);
  job[0].kernels.call(get(1, 8, got.data(), 800));
  EXPECT_EQ(flushes[0], 1);
  job.close();
}

TEST(Rma, AFenceOrdersMessagesThatWereHeldBehindATransfer) {
  const std::vector<std::byte> data(1000);
  Job job(kGpuDirect, 2);
  for (std::uint64_t round = 1; round <= 200; ++round) {
    job[0].kernels.post(put(1, 8, data.data(), data.size()));
    for (std::uint64_t step = 0; step < 4; ++step) {
      job[0].kernels.fence();
      job[0].kernels.post(write(1, 0, 4 * round + step));
    }
    job[0].kernels.quiet();
    ASSERT_EQ(job[1].word(0), 4 * round + 3);
  }
  job.close();
}

}  // namespace
}  // namespace anyshmem::detail::test
