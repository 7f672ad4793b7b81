// How a GPU serves the host's operations, with OS threads for a work-group.
#include <gtest/gtest.h>

#include <algorithm>
#include <anyshmem/detail/base/mailbox.hpp>
#include <array>
#include <barrier>
#include <cstring>
#include <memory>
#include <random>
#include <thread>
#include <vector>

namespace anyshmem::detail {

// All that the code under test asks of the emulator.
void cpu::yield() {}

namespace {

struct OsThread {
  unsigned own_rank;
  unsigned threads;
  std::barrier<>* barrier;
  std::uint64_t* passed;
  [[nodiscard]] unsigned rank() const { return own_rank; }
  [[nodiscard]] unsigned size() const { return threads; }
  void sync() const { barrier->arrive_and_wait(); }
  [[nodiscard]] std::uint64_t broadcast(std::uint64_t value) const {
    if (own_rank == 0) *passed = value;
    sync();
    value = *passed;
    sync();
    return value;
  }
};

void serve_batch(Mailbox& mailbox, std::uint64_t count, unsigned threads, std::uint64_t flags = 0) {
  const std::uint32_t batch = mailbox.done + 1;
  std::barrier<> barrier(threads);
  std::uint64_t passed = 0;
  std::vector<std::thread> group;
  group.reserve(threads);
  for (unsigned rank = 0; rank < threads; ++rank) {
    group.emplace_back([&, rank] {
      serve(OsThread{rank, threads, &barrier, &passed}, mailbox, flags | count << 32 | batch, true);
    });
  }
  for (std::thread& thread : group) thread.join();
  EXPECT_EQ(mailbox.done, batch);
}

TEST(Mailbox, RunsEachOperationOnceAndEachPhaseBeforeTheNext) {
  const auto mailbox = std::make_unique<Mailbox>();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (const unsigned threads : {1, 2, 3, 5}) {
    for (const unsigned count : {1, 2, 5, 6, 23}) {
      std::uint64_t counter = 0;
      std::vector<std::uint32_t> phases(count);
      for (unsigned i = 0; i < count; ++i) {
        if (i > 0) phases[i] = phases[i - 1] + (random() % 3 == 0 ? 1 : 0);
        mailbox->entries[i] = {
            pointer_to(address_of(&counter)), phases[i], true, true, AtomicOp::kAdd, 8, {1, 0}};
      }
      serve_batch(*mailbox, count, threads);
      ASSERT_EQ(counter, count);
      for (unsigned i = 0; i < count; ++i) {
        // The old value is the operation's place in time.
        ASSERT_EQ(phases.at(mailbox->entries[i].data[0]), phases[i]) << threads << " threads";
      }
    }
  }
}

TEST(Mailbox, WritesUpTo16BytesAnywhere) {
  const auto mailbox = std::make_unique<Mailbox>();
  for (std::uint8_t bytes = 1; bytes <= kInlineBytes; ++bytes) {
    for (unsigned offset = 0; offset < 16; ++offset) {
      alignas(16) std::array<std::byte, 48> memory{};
      std::array<std::byte, 48> expected{};
      const MailboxOp entry{
          &memory[offset], 0, false, false, {}, bytes, {0x0807060504030201, 0x100f0e0d0c0b0a09}};
      std::memcpy(&expected[offset], entry.data, bytes);
      mailbox->entries[0] = entry;
      serve(Thread{}, *mailbox, std::uint64_t{1} << 32, true);
      ASSERT_TRUE(memory == expected) << int{bytes} << " bytes at offset " << offset;
    }
  }
}

TEST(Mailbox, MakesWholeCopiesByAKernelOrAWaitingThread) {
  const auto mailbox = std::make_unique<Mailbox>();
  std::vector<std::byte> source(5000);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = std::byte(i % 251 + 1);
  for (const bool by_kernel : {false, true}) {
    std::vector<std::byte> dest(source.size());
    std::vector<std::byte> expected = dest;
    unsigned count = 0;
    for (const auto [to, from, bytes] : {std::array{0U, 16U, 1024U}, {1501U, 3U, 2999U}}) {
      mailbox->entries[count++] = MailboxOp::copy(&dest[to], &source[from], bytes);
      std::copy_n(&source[from], bytes, &expected[to]);
    }
    if (by_kernel) {
      serve_batch(*mailbox, count, 3, Mailbox::kCopies | Mailbox::kReserved);
    } else {
      serve(Thread{}, *mailbox, Mailbox::kCopies | std::uint64_t{count} << 32, true);
    }
    EXPECT_TRUE(dest == expected) << by_kernel;
  }
}

TEST(Mailbox, HasOneClaimantForEachBatch) {
  DeviceWaitState wait_state{};
  wait_state.batches_claimed = ~0U - 1;
  for (const std::uint32_t batch : {~0U, 0U, 1U}) {
    EXPECT_FALSE(claim(wait_state, batch + 1));
    EXPECT_TRUE(claim(wait_state, batch));
    EXPECT_FALSE(claim(wait_state, batch));
  }
}

}  // namespace
}  // namespace anyshmem::detail
