#include "heap/heap.hpp"

#include <gtest/gtest.h>

#include <memory>

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

/// Addresses with nothing behind them, which is all that a Heap needs.
struct PaperWindow final : Window {
  [[nodiscard]] std::byte* base() const override { return pointer_to(kWindowGranule); }
  std::byte* attach(int /*pe*/) override { return nullptr; }
  void commit(Chunk chunk) override {
    if (is_full) throw Error("the device is full");
    chunks[chunk.offset] = chunk.bytes;
  }
  void follow(int /*pe*/, Chunk /*chunk*/) override {}
  void discard(Chunk chunk) override { chunks.erase(chunk.offset); }
  [[nodiscard]] bool has_seams() const override { return !sparse; }
  [[nodiscard]] bool is_sparse() const override { return sparse; }

  bool sparse = false;
  bool is_full = false;
  std::map<std::uint64_t, std::uint64_t> chunks;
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

}  // namespace
}  // namespace anyshmem::detail
