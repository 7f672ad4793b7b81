#include "memory/allocator.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <random>
#include <vector>

#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kMax = std::numeric_limits<std::uint64_t>::max();

TEST(Allocator, TakesTheSmallestHoleAndJoinsNeighbouringOnes) {
  Allocator heap(1024);
  for (const std::uint64_t bytes : {64, 64, 16, 32, 16}) ASSERT_TRUE(heap.allocate(bytes, 1));
  heap.release(0);
  heap.release(144);
  EXPECT_EQ(heap.allocate(20, 1), 144U);
  heap.release(64);
  EXPECT_EQ(heap.allocate(128, 1), 0U);
  EXPECT_EQ(heap.top(), 192U);
}

TEST(Allocator, RefusesWhatItDidNotGiveOut) {
  Allocator heap(1024);
  ASSERT_EQ(heap.allocate(64, 1), 0U);
  EXPECT_THROW(heap.release(16), Error);
  EXPECT_THROW(heap.resize(64, 1), Error);
  EXPECT_THROW(heap.allocate(0, 16), Error);
  EXPECT_THROW(heap.allocate(8, 24), Error);
  EXPECT_THROW(heap.allocate(8, 0), Error);
  heap.release(0);
  EXPECT_THROW(heap.release(0), Error);
}

TEST(Allocator, NothingWrapsAroundAtTheEndOfTheOffsets) {
  Allocator heap(kMax);
  EXPECT_FALSE(heap.allocate(kMax, 1));
  ASSERT_EQ(heap.allocate(1, 1), 0U);
  EXPECT_FALSE(heap.resize(0, kMax));
  EXPECT_FALSE(heap.allocate(kMax - 15, 1));
  constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
  EXPECT_FALSE(heap.allocate(kHalf + 32, kHalf));
  EXPECT_EQ(heap.allocate(1, kHalf), kHalf);
  EXPECT_FALSE(heap.allocate(1, kHalf));
  EXPECT_EQ(heap.allocate(kHalf - 16, 1), 16U);
}

/// A heap as one flag for each granule.
class Model {
 public:
  Model(std::uint64_t limit, std::uint64_t granule) : granule_(granule), taken_(limit / granule) {}

  [[nodiscard]] bool is_free(std::uint64_t offset, std::uint64_t bytes) const {
    for (std::uint64_t at = offset; at < offset + bytes; at += granule_) {
      if (at / granule_ >= taken_.size() || taken_[at / granule_]) return false;
    }
    return true;
  }
  [[nodiscard]] bool has_room(std::uint64_t bytes, std::uint64_t alignment,
                              std::uint64_t end) const {
    for (std::uint64_t at = 0; at + bytes <= end; at += std::max(alignment, granule_)) {
      if (is_free(at, bytes)) return true;
    }
    return false;
  }
  [[nodiscard]] std::uint64_t top() const {
    return granule_ * (taken_.rend() - std::find(taken_.rbegin(), taken_.rend(), true));
  }
  void add(std::uint64_t offset, std::uint64_t bytes) {
    mark(offset, blocks[offset] = bytes, true);
  }
  void remove(std::uint64_t offset) { mark(offset, blocks.extract(offset).mapped(), false); }

  std::map<std::uint64_t, std::uint64_t> blocks;

 private:
  void mark(std::uint64_t offset, std::uint64_t bytes, bool taken) {
    for (std::uint64_t at = 0; at < bytes; at += granule_) taken_[(offset + at) / granule_] = taken;
  }

  std::uint64_t granule_;
  std::vector<bool> taken_;
};

void expect_same_state(const Allocator& heap, const Model& model, std::uint64_t probe) {
  ASSERT_EQ(heap.blocks(), model.blocks);
  ASSERT_EQ(heap.top(), model.top());
  std::uint64_t used = 0;
  std::optional<std::uint64_t> holder;
  for (const auto& [offset, bytes] : model.blocks) {
    ASSERT_EQ(heap.size_of(offset), bytes);
    used += bytes;
    if (probe >= offset && probe < offset + bytes) holder = offset;
  }
  ASSERT_EQ(heap.used(), used);
  const auto found = heap.find(probe);
  ASSERT_EQ(found ? std::optional(found->offset) : std::nullopt, holder);
}

TEST(Allocator, AgreesWithAModelOverRandomCalls) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const std::uint64_t granule = 1U << (seed % 6);
    const std::uint64_t limit = (granule * 400) + (random() % 100);
    Allocator heap(limit, granule);
    Model model(limit, granule);
    int refusals = 0;
    for (int step = 0; step < 1000; ++step) {
      const std::uint64_t bytes = 1 + (random() % (granule << (random() % 7)));
      const std::uint64_t action = random() % 8;
      if (action < 4 || model.blocks.empty()) {
        const std::uint64_t alignment = 1U << (random() % 8);
        const std::uint64_t top = model.top();
        const auto offset = heap.allocate(bytes, alignment);
        ASSERT_EQ(offset.has_value(), model.has_room(bytes, alignment, limit));
        refusals += offset ? 0 : 1;
        if (!offset) continue;
        ASSERT_EQ(*offset % std::max(alignment, granule), 0U);
        ASSERT_TRUE(model.is_free(*offset, bytes));
        if (alignment <= granule && *offset >= top) {
          ASSERT_FALSE(model.has_room(bytes, alignment, top)) << "the top rose needlessly";
        }
        model.add(*offset, bytes);
      } else {
        const auto [offset, old_bytes] =
            *std::next(model.blocks.begin(), static_cast<int>(random() % model.blocks.size()));
        model.remove(offset);
        if (action == 4) {
          const bool fits = model.is_free(offset, bytes);
          ASSERT_EQ(heap.resize(offset, bytes), fits);
          model.add(offset, fits ? bytes : old_bytes);
        } else {
          heap.release(offset);
        }
      }
      ASSERT_NO_FATAL_FAILURE(expect_same_state(heap, model, random() % limit));
    }
    EXPECT_GT(refusals, 0) << "the run never filled the heap";
    for (const auto& [offset, bytes] : model.blocks) heap.release(offset);
    EXPECT_EQ(heap.allocate(heap.limit(), 1), 0U);
  }
}

}  // namespace
}  // namespace anyshmem::detail
