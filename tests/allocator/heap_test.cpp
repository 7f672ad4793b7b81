#include "memory/heap.hpp"

#include <gtest/gtest.h>

#include <anyshmem/detail/base/check.hpp>
#include <memory>
#include <random>
#include <thread>

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

/// Addresses with nothing behind them, which is all that a Heap needs.
struct PaperWindow final : Window {
  [[nodiscard]] std::byte* base() const override { return pointer_to(kWindowGranule); }
  std::byte* attach(int /*pe*/) override { return nullptr; }
  void commit(Chunk chunk) override {
    const std::scoped_lock lock(mutex);
    if (is_full || bytes_in({0, kAll}) + chunk.bytes > capacity) throw Error("the device is full");
    EXPECT_EQ(bytes_in(chunk), 0U);
    EXPECT_EQ((chunk.offset | chunk.bytes) % kWindowGranule, 0U);
    chunks[chunk.offset] = chunk.bytes;
    ++commits;
  }
  void follow(int /*pe*/, Chunk /*chunk*/) override {}
  void discard(Chunk chunk) override {
    const std::scoped_lock lock(mutex);
    if (before_discard) before_discard(chunk);
    discarded += chunk.bytes;
    if (sparse) return;
    EXPECT_EQ(bytes_in(chunk), chunks.contains(chunk.offset) ? chunk.bytes : 0);
    chunks.erase(chunk.offset);
  }
  [[nodiscard]] bool has_seams() const override { return seams && !sparse; }
  [[nodiscard]] bool is_sparse() const override { return sparse; }

  std::uint64_t bytes_in(Chunk range = {0, kAll}) {
    const std::scoped_lock lock(mutex);
    std::uint64_t sum = 0;
    for (const auto& [offset, bytes] : chunks) {
      const std::uint64_t begin = std::max(offset, range.offset);
      sum += std::max(begin, std::min(offset + bytes, range.end())) - begin;
    }
    return sum;
  }

  static constexpr std::uint64_t kAll = std::uint64_t{1} << 60;
  bool sparse = false;
  bool seams = true;
  bool is_full = false;
  std::uint64_t capacity = kAll;
  std::recursive_mutex mutex;
  std::map<std::uint64_t, std::uint64_t> chunks;
  std::function<void(Chunk)> before_discard;
  int commits = 0;
  std::uint64_t discarded = 0;
};

struct GrowingHeap : testing::Test {
  std::byte* allocate(std::uint64_t bytes, bool peers_can = true) {
    return heap.allocate(
        bytes, 1, [=](bool ours) { return ours && peers_can; }, [](std::byte* /*block*/) {});
  }
  std::string refusal(std::uint64_t bytes, bool peers_can) {
    try {
      allocate(bytes, peers_can);
    } catch (const OutOfMemory& error) {
      return error.what();
    }
    return "granted";
  }

  PaperWindow window;
  std::unique_ptr<Allocations> table = std::make_unique<Allocations>();
  Heap heap{window, {0, 64 * kMiB}, {1}, *table, [](Chunk /*chunk*/) {}};
};

TEST_F(GrowingHeap, AFailureToGrowSaysWhoseItWasAndLeavesNoTrace) {
  allocate(8);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "(another PE could not", refusal(9 * kMiB, false));
  window.is_full = true;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "(the device is full)", refusal(9 * kMiB, true));
  EXPECT_EQ(window.chunks.size(), 1U);
  EXPECT_EQ(table->count, 1U);
  EXPECT_EQ(heap.describe(address_of(allocate(16))), "at offset 0 of allocation 2 (16 bytes)");
}

TEST_F(GrowingHeap, NoBlockSpansASeamAndTheRoomBeforeOneIsUsedLater) {
  EXPECT_EQ(allocate(6 * kMiB), heap.base());
  EXPECT_EQ(allocate(6 * kMiB), heap.base() + 8 * kMiB);
  EXPECT_EQ(allocate(2 * kMiB), heap.base() + 6 * kMiB);
}

TEST_F(GrowingHeap, ASparseOneGrowsByHalfAsFarAsItsLimit) {
  window.sparse = true;
  for (int block = 0; block < 8; ++block) allocate(8 * kMiB);
  EXPECT_EQ(window.chunks.size(), 5U);
  EXPECT_EQ(heap.committed().bytes, 64 * kMiB);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a limit of 64 MiB", refusal(1, true));
}

TEST_F(GrowingHeap, ADenseOneTakesOnlyWhatItNeeds) {
  for (int block = 0; block < 6; ++block) allocate(8 * kMiB);
  EXPECT_EQ(heap.committed().bytes, 48 * kMiB);
}

/// A heap in a GPU's memory, of a PE whose peers always agree.
struct ShrinkingHeap : testing::Test {
  ShrinkingHeap() { window.seams = false; }

  std::byte* allocate(std::uint64_t bytes, std::uint64_t alignment = 1) {
    return heap.allocate(bytes, alignment, std::identity(), [&](std::byte* block) {
      EXPECT_EQ(window.bytes_in({std::uint64_t(block - heap.base()), bytes}), bytes);
    });
  }
  void release(const std::byte* block) { heap.release(block, std::identity()); }
  /// Frees a block as PEs do that all see a loop.
  void hold(const std::byte* block) {
    heap.release(block, [](bool /*ours*/) { return true; });
  }
  bool lists(const std::byte* block, std::uint64_t bytes) const {
    return is_allocated(*table, address_of(block), bytes);
  }

  PaperWindow window;
  std::unique_ptr<Allocations> table = std::make_unique<Allocations>();
  Heap heap{window, {0, 16384 * kMiB}, {1}, *table, [](Chunk /*chunk*/) {}};
};

TEST_F(ShrinkingHeap, RegistrationsStayListedWhileTheTableOverflowsAndRecovers) {
  const std::byte* kept = heap.base() + 20000 * kMiB;
  const std::byte* ended = kept + 8 * kMiB;
  heap.list_beyond(kept, 2 * kMiB);
  std::vector<const std::byte*> blocks(Allocations::kCapacity);
  for (const std::byte*& block : blocks) block = allocate(8);
  heap.list_beyond(ended, 2 * kMiB);
  EXPECT_TRUE(lists(kept, 2 * kMiB) && lists(ended, 2 * kMiB) && lists(blocks.back(), 8));
  heap.unlist_beyond(ended);
  for (const std::byte* block : blocks) release(block);
  EXPECT_TRUE(lists(kept, 2 * kMiB));
  EXPECT_FALSE(lists(kept, 2 * kMiB + 1) || lists(ended, 1) || lists(blocks.back(), 1));
}

TEST_F(ShrinkingHeap, ALargeBlockGoesBackFromBetweenSmallOnesAndASmallerOneStays) {
  allocate(100);
  const std::byte* smaller = allocate(60 * kMiB);
  allocate(5 * kMiB);
  const std::byte* large = allocate(64 * kMiB);
  allocate(5 * kMiB);
  const std::uint64_t full = window.bytes_in();
  release(smaller);
  EXPECT_EQ(window.bytes_in(), full);
  release(large);
  EXPECT_LE(window.bytes_in(), full - 54 * kMiB);
}

TEST_F(ShrinkingHeap, SmallBlocksGoBackOnceTheyMakeALargeRange) {
  std::vector<std::byte*> blocks(1000);
  for (std::byte*& block : blocks) block = allocate(kMiB);
  for (const std::byte* block : blocks) release(block);
  EXPECT_LT(window.bytes_in(), Backing::kLargeBytes);
}

TEST_F(ShrinkingHeap, ALoopStopsPayingForItsMemoryWhichGoesBackWhenItEnds) {
  constexpr int kRounds = 1000;
  for (int round = 0; round < kRounds; ++round) release(allocate(256 * kMiB));
  EXPECT_LT(window.commits, kRounds / 10);
  for (int look = 0; look < 1000 && window.bytes_in() != 0; ++look) {
    std::this_thread::sleep_for(Backing::kHoldFor / 10);
  }
  EXPECT_EQ(window.bytes_in(), 0U);
  allocate(256 * kMiB);
}

TEST_F(ShrinkingHeap, HeldMemoryGivesWayWhenTheDeviceIsFull) {
  window.capacity = 400 * kMiB;
  const std::byte* first = allocate(200 * kMiB);
  allocate(8);
  hold(first);
  allocate(300 * kMiB);
  EXPECT_THROW(allocate(200 * kMiB), OutOfMemory);
}

TEST_F(ShrinkingHeap, AnAlignmentThatTheWindowLacksIsRefused) {
  EXPECT_THROW(allocate(8, 2 * kWindowGranule), OutOfMemory);
  EXPECT_EQ(table->count, 0U);
}

TEST_F(ShrinkingHeap, LiveBlocksAndNoOthersAreListedAndHaveMemory) {
  std::mt19937_64 draw(13);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<std::pair<std::byte*, std::uint64_t>> live;
  for (int step = 0; step < 4000; ++step) {
    if (live.size() < draw() % 60) {
      const std::uint64_t bytes = 1 + draw() % (std::uint64_t{1} << (draw() % 2 == 0 ? 12 : 28));
      live.emplace_back(allocate(bytes, std::uint64_t{1} << draw() % 22), bytes);
    } else if (!live.empty()) {
      std::swap(live[draw() % live.size()], live.back());
      const auto [block, bytes] = live.back();
      live.pop_back();
      draw() % 2 == 0 ? release(block) : hold(block);
      ASSERT_FALSE(lists(block, 1) || lists(block + bytes - 1, 1));
    }
    for (const auto& [block, bytes] : live) {
      ASSERT_TRUE(lists(block, bytes) && lists(block + bytes - 1, 1) && !lists(block, bytes + 1));
      ASSERT_EQ(window.bytes_in({std::uint64_t(block - heap.base()), bytes}), bytes);
    }
  }
}

/// A card goes on using the pages that it was given, so a piece must leave it before its memory
/// does.
TEST(RegisteredHeap, LiveBlocksLieInPiecesThatWereTakenSinceTheirMemoryLastWentBack) {
  for (const bool sparse : {false, true}) {
    PaperWindow window;
    window.seams = false;
    window.sparse = sparse;
    PaperWindow registered;
    const auto taken = [&](Chunk piece) {
      const std::scoped_lock lock(registered.mutex);
      if (!registered.chunks.contains(piece.offset)) registered.commit(piece);
    };
    window.before_discard = [&](Chunk chunk) { EXPECT_EQ(registered.bytes_in(chunk), 0U); };
    const auto table = std::make_unique<Allocations>();
    Heap heap(window, {0, 16384 * kMiB}, {1}, *table, [](Chunk /*chunk*/) {},
              {.events = {taken, [&](Chunk piece) { registered.discard(piece); }}});
    std::mt19937_64 draw(13);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::vector<Chunk> live;
    for (int step = 0; step < 1000; ++step) {
      if (step == 500) std::this_thread::sleep_for(Backing::kHoldFor * 5 / 4);
      if (live.size() < draw() % 12) {
        const std::uint64_t bytes = 1 + draw() % (256 * kMiB);
        const std::byte* block = heap.allocate(bytes, 1, std::identity(), [](std::byte*) {});
        live.push_back({std::uint64_t(block - heap.base()), bytes});
      } else if (!live.empty()) {
        std::swap(live[draw() % live.size()], live.back());
        const bool holds = draw() % 2 == 0;
        heap.release(heap.base() + live.back().offset, [&](bool /*ours*/) { return holds; });
        live.pop_back();
      }
      for (const Chunk block : live) ASSERT_EQ(registered.bytes_in(block), block.bytes);
    }
    const std::scoped_lock lock(window.mutex);
    EXPECT_GT(window.discarded, 0U);
  }
}

TEST_F(ShrinkingHeap, TooManyBlocksAreOneExtentUntilEnoughAreFreed) {
  std::vector<std::byte*> blocks(Allocations::kCapacity);
  for (std::byte*& block : blocks) block = allocate(8);
  // The table is full, and its only spare entry is far from the new block.
  release(blocks[0]);
  blocks[0] = allocate(1000);
  EXPECT_TRUE(lists(blocks[0], 1000) && !lists(blocks[1], 9));
  blocks.push_back(allocate(8));
  for (; blocks.size() > AllocationTable::kListedAgain; blocks.pop_back()) {
    ASSERT_TRUE(lists(blocks[1], 9));
    release(blocks.back());
  }
  EXPECT_TRUE(lists(blocks[1], 8) && !lists(blocks[1], 9));
}

TEST_F(ShrinkingHeap, AFreeMovesNoOtherEntryOfTheTable) {
  const std::byte* first = allocate(8);
  const std::byte* second = allocate(8);
  release(first);
  EXPECT_EQ(table->live[1].begin, address_of(second));
}

}  // namespace
}  // namespace anyshmem::detail
