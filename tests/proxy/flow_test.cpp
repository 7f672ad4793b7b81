// Batching, back-pressure, failures and chaos.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "job.hpp"
#include "transport/messages/record.hpp"

namespace anyshmem::detail::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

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

TEST(Failure, ABadCommandIsNamedAndFailsClose) {
  Command too_long = write(0, 0, 0);
  too_long.bytes = 17;
  const std::vector<std::pair<Command, const char*>> cases{
      {write(1, 0, 0), "names PE 1, but the job has 1"},
      {replying(bare_command(Opcode::kQuiet, 1)), "names PE 1, but the job has 1"},
      {write(-1, 0, 0), "names PE -1"},
      {write(0, 2 * kHostWindow, 0), "outside the symmetric heap"},
      {atomic(0, 4, AtomicOp::kAdd, 1), "8 bytes at offset 4 of the heap of PE 0 is misaligned"},
      {atomic(0, 0, AtomicOp::kAdd, 1, 0, 3), "malformed"},
      {too_long, "malformed"}};
  for (const auto& [command, text] : cases) {
    Job job(kChaosOneNode, 1);
    job[0].kernels.post(command);
    EXPECT_THAT(job.error(), HasSubstr(text));
    EXPECT_THAT([&] { job.close(); }, ThrowsMessage<Error>(HasSubstr(text)));
  }
}

TEST(Failure, AMalformedFrameIsNamed) {
  constexpr auto record = [](messages::Kind kind, std::uint64_t bytes, std::uint64_t offset = 0) {
    return offset | static_cast<std::uint64_t>(kind) << 48 | bytes << 57;
  };
  using enum messages::Kind;
  const std::vector<std::pair<std::vector<std::uint64_t>, const char*>> cases{
      {{}, "no header"},
      {{1000}, "out of sequence"},
      {{std::uint64_t{1} << 32}, "credit that it never had"},
      {{0, record(kPut, 9), 0}, "cut short"},
      {{0, record(kGet, messages::kLongSize), 1 << 20}, "size is invalid"},
      {{0, record(kPiece, 8)}, "size is invalid"},
      {{0, record(kAtomic, 8, 4), 0}, "misaligned"},
      {{0, record(kReply, 8), 0}, "fits no request"},
      {{0, std::uint64_t{15} << 48}, "no known kind"}};
  for (const auto& [words, text] : cases) {
    Job job(kHost, 2);
    TestChannel(job.fabric, 1, 1)
        .send(0, messages::kFrameTag, std::as_bytes(std::span(words)), std::uint64_t{0xFF} << 32);
    EXPECT_THAT(job.error(), HasSubstr("PE 1 sent a malformed message: "));
    EXPECT_THAT(job.error(), HasSubstr(text));
  }
}

TEST(Failure, AbandonEndsACloseThatAPeerNeverJoins) {
  Job job(kHost, 2);
  auto closing = std::async(std::launch::async, [&] { job[0].proxy->close(); });
  job[0].proxy->abandon();
  EXPECT_THROW(closing.get(), Error);
}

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

/// Each test gives a bug a generous number of chances, and ends when it shows.
template <class Attempt>
bool shows(Attempt attempt) {
  for (std::uint64_t round = 1; round < 2000; ++round) {
    if (attempt(round)) return true;
  }
  return false;
}

TEST(Chaos, ShowsAMissingFence) {
  Job job(kChaosOneNode, 2);
  EXPECT_TRUE(shows([&](std::uint64_t round) {
    job[0].kernels.post(write(1, 0, round));
    job[0].kernels.post(write(1, 8, round));
    await([&] { return job[1].word(8) == round; });
    const bool stale = job[1].word(0) != round;
    job[0].kernels.quiet();
    return stale;
  }));
}

TEST(Chaos, ShowsAMissingQuietAfterABlockingPut) {
  Job job(kChaosOneNode, 2);
  EXPECT_TRUE(shows([&](std::uint64_t round) {
    job[0].kernels.call(put(1, 0, &round, 8));
    const bool stale = job[1].word(0) != round;
    job[0].kernels.quiet();
    return stale;
  }));
}

TEST(Chaos, ReadsTheSourceOfANonBlockingPutLate) {
  Job job(kChaosOneNode, 2);
  std::atomic<std::uint64_t> source;
  EXPECT_TRUE(shows([&](std::uint64_t round) {
    source = round;
    job[0].kernels.post(put(1, 0, &source, 8));
    job[0].kernels.call(read(0, 0));
    source = 0;
    job[0].kernels.quiet();
    return job[1].word(0) == 0;
  }));
}

}  // namespace
}  // namespace anyshmem::detail::test
