// The symmetric heap, through malloc, calloc, align and free.
#include <gtest/gtest.h>

#include <algorithm>

#include "support/script.hpp"

namespace anyshmem::test {
namespace {

/// The previous PE writes both ends of every block, which shows that the block is symmetric; and
/// they must still be there when it is freed.
class HeapModel {
 public:
  void add(void* block, std::size_t size, std::size_t alignment) {
    ASSERT_NE(block, nullptr) << size << " bytes";
    auto* first = static_cast<std::uint8_t*>(block);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U);
    for (const Block& other : blocks_) {
      EXPECT_TRUE(first + size <= other.first || other.first + other.size <= first);
    }
    const Block& added = blocks_.emplace_back(Block{first, size, ++serial_});
    for (std::uint8_t* end : added.ends()) {
      rocshmem_putmem(end, added.mark(me()).data(), added.mark_size(), next());
    }
    rocshmem_barrier_all();
  }

  void free(std::size_t index) {
    const Block block = blocks_[index];
    for (const std::uint8_t* end : block.ends()) {
      EXPECT_EQ(difference(read(end, block.mark_size()).data(), block.mark(previous())), "");
    }
    rocshmem_free(block.first);
    blocks_.erase(blocks_.begin() + static_cast<std::ptrdiff_t>(index));
  }

  [[nodiscard]] std::size_t size() const { return blocks_.size(); }

 private:
  struct Block {
    std::uint8_t* first;
    std::size_t size;
    int serial;

    [[nodiscard]] std::size_t mark_size() const { return std::min<std::size_t>(size / 2, 512); }
    [[nodiscard]] Bytes mark(int pe) const { return pattern(mark_size(), serial, pe); }
    [[nodiscard]] std::vector<std::uint8_t*> ends() const {
      return {first, first + size - mark_size()};
    }
  };

  std::vector<Block> blocks_;
  int serial_ = 0;
};

TEST(Heap, BlocksAreAlignedDisjointSymmetricAndKeepTheirData) {
  HeapModel model;
  Choices choose;
  for (int turn = 0; turn < 100; ++turn) {
    const std::size_t size = 1 + choose.length(1 << 20);
    const std::size_t alignment = std::size_t{8} << choose.below(19);
    const std::size_t action = choose.below(model.size() == 0 ? 3 : 5);
    if (action == 0) {
      model.add(rocshmem_malloc(size), size, alignof(std::max_align_t));
    } else if (action == 1) {
      model.add(rocshmem_align(alignment, size), size, alignment);
    } else if (action == 2) {
      auto* block = static_cast<std::uint8_t*>(rocshmem_calloc(size, 2));
      Bytes remote(2 * size, 1);
      rocshmem_getmem(remote.data(), block, remote.size(), next());
      EXPECT_EQ(difference(remote.data(), Bytes(2 * size)), "") << "calloc";
      rocshmem_barrier_all();
      model.add(block, 2 * size, alignof(std::max_align_t));
    } else {
      model.free(choose.below(model.size()));
    }
  }
  while (model.size() > 0) model.free(0);
}

TEST(Heap, GrowsWithoutMovingWhatItHolds) {
  HeapModel model;
  for (const std::size_t size : {100, 40 << 20, 100, 130 << 20, 3 << 20}) {
    model.add(rocshmem_malloc(size), size, alignof(std::max_align_t));
  }
  while (model.size() > 0) model.free(0);
}

TEST(Heap, GrowsAndMakesTeamsWhileAKernelWaits) {
  const Words gate(1);
  Script waiting(kWorkGroup);
  waiting.await(gate.at(), 1).start();
  HeapModel model;
  model.add(rocshmem_malloc(200 << 20), 200 << 20, alignof(std::max_align_t));
  model.free(0);
  rocshmem_team_destroy(Team::world().split(0, 1, pes()).handle);
  rocshmem_uint64_p(gate.at(), 1, next());
  rocshmem_quiet();
  waiting.finish();
}

TEST(Heap, FreedMemoryIsUsedAgain) {
  const void* first = Array<>(1 << 20).at();
  for (int turn = 0; turn < 5; ++turn) EXPECT_EQ(Array<>(1 << 20).at(), first);
}

TEST(Heap, NothingToAllocateOrFreeTakesNoBarrier) {
  if (me() != 0) return;
  EXPECT_EQ(rocshmem_malloc(0), nullptr);
  EXPECT_EQ(rocshmem_calloc(0, 8), nullptr);
  EXPECT_EQ(rocshmem_align(64, 0), nullptr);
  rocshmem_free(nullptr);
}

TEST(Heap, AnImpossibleRequestGivesNullAndTheJobGoesOn) {
  EXPECT_EQ(rocshmem_malloc(std::size_t{1} << 60), nullptr);
  EXPECT_EQ(rocshmem_malloc(SIZE_MAX), nullptr);
  EXPECT_EQ(rocshmem_align(4096, SIZE_MAX - 100), nullptr);
  EXPECT_EQ(rocshmem_calloc((std::size_t{1} << 63) + 1, 2), nullptr);
  HeapModel model;
  model.add(rocshmem_malloc(100), 100, alignof(std::max_align_t));
  model.free(0);
}

}  // namespace
}  // namespace anyshmem::test
