// What every stack of transports must do.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "job.hpp"

namespace anyshmem::detail::test {
namespace {

using ::testing::HasSubstr;
using Bytes = std::vector<std::byte>;

class Transports : public ::testing::TestWithParam<Mode> {};

/// Fixed, unless --gtest_shuffle asks for new ones.
unsigned test_seed() {
  return GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 17;
}

// Sanitizers make loops over bytes a hundred times slower than memcpy and memcmp.
Bytes random_bytes(std::size_t size, std::mt19937_64& random) {
  Bytes bytes(size);
  const std::size_t period = std::min<std::size_t>(size, 251);
  for (std::size_t at = 0; at < period; ++at) bytes[at] = static_cast<std::byte>(random());
  for (std::size_t at = period; at < size; at *= 2) {
    std::memcpy(&bytes[at], bytes.data(), std::min(at, size - at));
  }
  return bytes;
}

bool same(const Bytes& a, const Bytes& b) {
  return a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0;
}

/// One PE's random traffic to its own part of every heap, and what those parts should then hold.
class RandomTraffic {
 public:
  static constexpr std::size_t kPart = (2 << 20) + 4096;

  RandomTraffic(Producer& ring, int me, int n_pes, unsigned seed)
      : model(n_pes, Bytes(kPart)), ring_(ring), base_(me * kPart), random_(seed) {}

  void step() {
    const int pe = static_cast<int>(random_() % model.size());
    // Sizes on both sides of each limit: a command, a short size, a payload, a staging buffer.
    constexpr std::array<std::size_t, 8> kSizes{0, 0, 8, 245, 3000, 32760, 70000, 1 << 20};
    std::size_t size = kSizes[random_() % kSizes.size()] + random_() % 17;
    if (random_() % 64 == 0) size += 1 << 20;
    const std::size_t at = random_() % 2 == 0 ? random_() % 64 : random_() % (kPart - size);
    const std::span place(&model[pe][at], size);
    if (random_() % 3 == 0) {
      fetch(pe, base_ + at, place);
    } else {
      store(pe, base_ + at, place);
    }
  }

  void quiet() {
    ring_.quiet();
    for (const auto& [got, expected] : gets_) EXPECT_TRUE(same(got, expected));
    gets_.clear();
    sources_.clear();
  }

  std::vector<Bytes> model;

 private:
  void store(int pe, std::uint64_t offset, std::span<std::byte> place) {
    // A fence does not order a get before a put.
    if (!gets_.empty()) quiet();
    Bytes& data = sources_.emplace_back(random_bytes(place.size(), random_));
    std::copy(data.begin(), data.end(), place.data());
    Command command = put(pe, offset, data.data(), data.size());
    if (data.size() <= kInlineBytes) {
      ReplyValue words{};
      std::ranges::copy(data, reinterpret_cast<std::byte*>(words.data()));
      command = {Opcode::kWrite, {},       static_cast<std::uint8_t>(data.size()),
                 false,          false,    pe,
                 offset,         words[0], words[1]};
    }
    if (random_() % 4 == 0) {
      ring_.call(command);
      if (!data.empty()) std::memset(data.data(), 0xEE, data.size());
    } else {
      ring_.post(command);
    }
    ring_.fence();
  }

  void fetch(int pe, std::uint64_t offset, std::span<std::byte> place) {
    auto& [got, expected] =
        gets_.emplace_back(Bytes(place.size()), Bytes(place.data(), place.data() + place.size()));
    if (place.size() <= kInlineBytes) {
      Command command = read(pe, offset);
      command.bytes = static_cast<std::uint8_t>(place.size());
      const ReplyValue words = ring_.call(command);
      std::copy_n(reinterpret_cast<const std::byte*>(words.data()), got.size(), got.begin());
    } else if (random_() % 2 == 0) {
      ring_.call(get(pe, offset, got.data(), got.size()));
      EXPECT_TRUE(same(got, expected));
    } else {
      if (!sources_.empty()) ring_.quiet();  // A fence does not order a non-blocking get.
      ring_.post(get(pe, offset, got.data(), got.size()));
    }
  }

  Producer& ring_;
  std::uint64_t base_;
  std::mt19937_64 random_;
  std::deque<Bytes> sources_;
  std::deque<std::pair<Bytes, Bytes>> gets_;
};

TEST_P(Transports, FencedPutsAndGetsOfAnySizeMatchASerialModel) {
  const unsigned seed = test_seed();
  SCOPED_TRACE(seed);
  Job job(GetParam(), 3, 3 * RandomTraffic::kPart, seed);
  job.each([&](int me, Job::Pe& self) {
    RandomTraffic traffic(self.kernels, me, job.size(), seed * 3 + me);
    for (int step = 0; step < 70; ++step) traffic.step();
    traffic.quiet();
    for (int pe = 0; pe < job.size(); ++pe) {
      const std::byte* part = &job[pe].heap[me * RandomTraffic::kPart];
      EXPECT_EQ(std::memcmp(part, traffic.model[pe].data(), RandomTraffic::kPart), 0) << pe;
    }
  });
  job.close();
}

TEST_P(Transports, EveryAtomicReturnsTheOldValueAndTouchesOnlyItsWidth) {
  Job job(GetParam(), 2);
  std::mt19937_64 random(test_seed());
  std::array<std::uint64_t, 2> model{};
  for (int step = 0; step < 200; ++step) {
    const auto op = static_cast<AtomicOp>(random() % 8);
    const std::size_t word = random() % 2;
    const std::uint8_t width = word == 0 ? 4 : 8;
    const Atomic operation{op, width, true, random(), random() % 2 == 0 ? model[word] : random()};
    auto narrow = static_cast<std::uint32_t>(model[0]);
    const std::uint64_t old =
        word == 0 ? apply_atomic(narrow, operation) : apply_atomic(model[1], operation);
    model[0] = narrow;
    const Command command = atomic(1, word * 8, op, operation.operand, operation.expected, width);
    if (random() % 2 == 0) {
      ASSERT_EQ(job[0].host.call(command)[0], old) << step;
    } else {
      job[0].host.post(command);
    }
  }
  job[0].host.quiet();
  EXPECT_EQ(job[1].word(0), model[0]);
  EXPECT_EQ(job[1].word(8), model[1]);
}

TEST_P(Transports, AtomicsFromEveryRingLoseNothing) {
  constexpr std::uint64_t kAdds = 5000;
  Job job(GetParam(), 3);
  job.each([&](int, Job::Pe& self) {
    for (std::uint64_t i = 0; i < kAdds; ++i) {
      (i % 2 == 0 ? self.host : self.kernels).post(atomic(0, 0, AtomicOp::kAdd, 1));
    }
    self.host.quiet();
  });
  EXPECT_EQ(job[0].word(0), 3 * kAdds);
}

TEST_P(Transports, ASignalFollowsItsDataWithoutAQuiet) {
  Job job(GetParam(), 2, 1 << 18);
  job.each([&](int me, Job::Pe& self) {
    for (std::uint64_t round = 1; round <= 30; ++round) {
      const std::vector data(round % 3 == 0 ? 20000 : round, round);
      const auto receive = [&] {
        await([&] { return self.word(0) == round; });
        EXPECT_EQ(std::memcmp(&self.heap[16], data.data(), data.size() * 8), 0) << round;
        EXPECT_EQ(self.word(8), round);
      };
      if (me == 1) receive();
      self.kernels.post(atomic(1 - me, 8, AtomicOp::kAdd, 1));
      self.kernels.call(put(1 - me, 16, data.data(), data.size() * 8));
      self.kernels.post(
          ordered(round % 2 == 0 ? write(1 - me, 0, round) : atomic(1 - me, 0, AtomicOp::kAdd, 1)));
      if (me == 0) receive();
    }
  });
  job.close();
}

TEST_P(Transports, AHostQuietWaitsForATicketThatAKernelHasOnlyTaken) {
  Job job(GetParam(), 2);
  const std::uint64_t slow = job[0].kernels.take_ticket();
  job[0].kernels.post(write(1, 0, 7));
  const std::uint64_t quiet = job[0].host.post(replying(bare_command(Opcode::kQuiet)));
  // Each peek takes the proxy through a pass.
  for (int i = 0; i < 3; ++i) EXPECT_EQ(job[0].proxy->peek(1, 0, Seconds(60)), 0);
  EXPECT_FALSE(job[0].host.answered(quiet));
  job[0].kernels.fill(slow, write(1, 8, 9));
  job[0].host.collect(quiet);
  EXPECT_EQ(job[1].word(0), 7);
  EXPECT_EQ(job[1].word(8), 9);
}

TEST_P(Transports, AQuietForOnePeCompletesItsWorkAndWaitsForNoOther) {
  const Bytes data(100000, std::byte{3});
  Bytes got(data.size());
  Job job(GetParam(), 3, 1 << 18);
  std::memset(&job[2].heap[1 << 17], 4, got.size());
  Producer& ring = job[0].kernels;
  // Chaos mode takes every quiet for one of all PEs, which a program may not tell from slowness.
  job.fabric.stall(1, !GetParam().chaos);
  for (const int pe : {1, 2}) {
    ring.post(put(pe, 16, data.data(), data.size()));
    ring.post(ordered(atomic(pe, 0, AtomicOp::kAdd, 1)));
    ring.post(write(pe, 8, 7));
  }
  ring.post(get(2, 1 << 17, got.data(), got.size()));
  ring.call(bare_command(Opcode::kQuiet, 2));
  EXPECT_TRUE(same(got, Bytes(got.size(), std::byte{4})));
  for (const int pe : {2, 1}) {
    EXPECT_EQ(job[pe].word(0), 1);
    EXPECT_EQ(job[pe].word(8), 7);
    EXPECT_EQ(std::memcmp(&job[pe].heap[16], data.data(), data.size()), 0);
    job.fabric.stall(1, false);
    ring.quiet();
  }
  job.close();
}

TEST_P(Transports, CloseDeliversEverythingAndLeavesNoMessageBehind) {
  constexpr std::uint64_t kWords = 10000;
  Job job(GetParam(), 2, kWords * 8);
  job.each([&](int me, Job::Pe& self) {
    for (std::uint64_t i = 0; i < kWords; ++i) self.kernels.post(write(1 - me, i * 8, i + 1));
    self.proxy->close();
  });
  for (int pe = 0; pe < 2; ++pe) {
    for (std::uint64_t i = 0; i < kWords; ++i) ASSERT_EQ(job[pe].word(i * 8), i + 1);
    EXPECT_TRUE(job.fabric.endpoints[pe].unmatched.empty());
    EXPECT_TRUE(job.fabric.endpoints[pe].completed.empty());
  }
}

TEST_P(Transports, AnAccessPastTheHeapIsNamed) {
  const Bytes source(64);
  for (const Command& command : {put(1, 4090, source.data(), 64), read(1, kHostWindow),
                                 atomic(1, 4096, AtomicOp::kAdd, 1)}) {
    Job job(GetParam(), 2);
    job[0].host.post(replying(command));
    EXPECT_THAT(job.error(), HasSubstr("is out of bounds"));
  }
}

TEST_P(Transports, AWordPastTheHeapIsNamedAmongOthers) {
  Job job(GetParam(), 2);
  for (const std::uint64_t offset : {0, 4088, 4096, 8}) job[0].host.post(write(1, offset, 7));
  EXPECT_THAT(job.error(), HasSubstr(describe_place(4096, 8)));
}

INSTANTIATE_TEST_SUITE_P(, Transports,
                         ::testing::Values(kHost, kGpu, kRma, kGpuDirect, kChaos, kChaosRma,
                                           kChaosOneNode, kPipes, kIsolated, kIsolatedGpuDirect),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace anyshmem::detail::test
