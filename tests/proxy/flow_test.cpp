// Batching and back-pressure.
#include <gtest/gtest.h>

#include "job.hpp"
#include "transport/messages/record.hpp"

namespace anyshmem::detail::test {
namespace {

TEST(Flow, SmallPutsShareMessagesAndFlushes) {
  constexpr std::uint64_t kPuts = 20000;
  Job job(kGpu, 2, kPuts * 8);
  // The proxy finds them all at once, as it does behind a kernel.
  const std::uint64_t first = job[0].kernels.take_ticket();
  for (std::uint64_t i = 1; i < kPuts; ++i) job[0].kernels.post(write(1, i * 8, i));
  job[0].kernels.fill(first, write(1, 0, 0));
  job[0].kernels.quiet();
  EXPECT_EQ(job[1].word((kPuts - 1) * 8), kPuts - 1);
  job.close();
  const Fabric::Endpoint& sender = job.fabric.endpoints[0];
  EXPECT_LE(sender.messages_sent, 12);
  EXPECT_LE(sender.bytes_sent, kPuts * 16 + 200);
  EXPECT_LE(job[1].access.flushes, 12);
  EXPECT_EQ(job.traced_bytes, sender.bytes_sent + job.fabric.endpoints[1].bytes_sent);
}

TEST(Flow, ASignalDoesNotHoldUpThePutsBehindIt) {
  Job job(kGpu, 2);
  const std::vector<std::byte> data(1000);
  const std::uint64_t first = job[0].kernels.take_ticket();
  for (int i = 0; i < 40; ++i) {
    job[0].kernels.post(put(1, 8, data.data(), data.size()));
    job[0].kernels.post(ordered(atomic(1, 0, AtomicOp::kAdd, 1)));
  }
  job[0].kernels.fill(first, write(1, 8, 0));
  job[0].kernels.quiet();
  EXPECT_EQ(job[1].word(0), 40);
  EXPECT_EQ(job[1].access.fenced_copies, 0);
}

TEST(Flow, AStalledPeerPushesBackAndLosesNothing) {
  constexpr std::uint64_t kAdds = 2 * kRingSlots + 100;
  Job job(kHost, 3);
  job.fabric.stall(1, true);
  auto producer = std::async(std::launch::async, [&] {
    for (std::uint64_t i = 0; i < kAdds; ++i) job[0].kernels.post(atomic(1, 0, AtomicOp::kAdd, 1));
    job[0].kernels.quiet();
  });
  await([&] { return job.fabric.unmatched_bytes(1) != 0; });
  EXPECT_EQ(job[0].proxy->peek(1, 8, Seconds(0.2)), std::nullopt);
  EXPECT_LE(job.fabric.unmatched_bytes(1), messages::kCredit);
  EXPECT_LT(job[0].kernels.head(), kRingSlots);
  job.fabric.stall(1, false);
  producer.get();
  EXPECT_EQ(job[1].word(0), kAdds);
  job.close();
}

TEST(Flow, PeersThatAllOverflowTheirStagingAtOnceFinish) {
  constexpr std::size_t kBytes = 40 << 10;
  constexpr std::size_t kRounds = 20;
  constexpr int kPes = 5;
  constexpr std::size_t kReadOnly = kPes * kRounds * kBytes;
  Job job(kGpu, kPes, kReadOnly + kBytes);
  for (int pe = 0; pe < kPes; ++pe) std::memset(&job[pe].heap[kReadOnly], pe + 1, kBytes);
  job.each([&](int me, Job::Pe& self) {
    std::vector<std::byte> got(kReadOnly);
    for (std::size_t i = 0; i < kRounds * kPes; ++i) {
      const int pe = static_cast<int>(i % kPes);
      self.kernels.post(ordered(put(pe, (i - pe + me) * kBytes, &self.heap[kReadOnly], kBytes)));
      self.kernels.post(get(pe, kReadOnly, &got[i * kBytes], kBytes));
    }
    self.kernels.quiet();
    for (std::size_t at = 0; at < kReadOnly; at += kBytes / 2) {
      ASSERT_EQ(got[at], std::byte(at / kBytes % kPes + 1));
    }
    EXPECT_LT(self.access.pinned_bytes, 32 << 20);
  });
  for (std::size_t at = 0; at < kReadOnly; at += kBytes / 2) {
    ASSERT_EQ(job[0].heap[at], std::byte(at / kBytes % kPes + 1));
  }
  job.close();
}

TEST(Flow, AReplyWaitsUntilItsPlaceIsFree) {
  Job job(kHost, 1);
  Producer& ring = job[0].kernels;
  const std::uint64_t first = ring.post(replying(atomic(0, 0, AtomicOp::kAdd, 5)));
  for (std::uint64_t i = 1; i < kReplySlots; ++i) ring.fence();
  const std::uint64_t second = ring.post(replying(atomic(0, 0, AtomicOp::kAdd, 5)));
  ring.quiet();
  EXPECT_EQ(ring.collect(first)[0], 0);
  EXPECT_EQ(ring.collect(second)[0], 5);
}

}  // namespace
}  // namespace anyshmem::detail::test
