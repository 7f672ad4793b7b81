// The copy of a GPU. It never synchronizes, so the threads of a group can run one after another.
#include <gtest/gtest.h>

#include <algorithm>
#include <anyshmem/detail/base/copy.hpp>
#include <cstring>
#include <random>
#include <vector>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

namespace anyshmem::detail {
namespace {

struct OneOfMany {
  unsigned own_rank;
  unsigned threads;
  [[nodiscard]] unsigned rank() const { return own_rank; }
  [[nodiscard]] unsigned size() const { return threads; }
};

struct Shape {
  std::size_t bytes;
  unsigned to_offset;
  unsigned from_offset;
  unsigned threads;  ///< 0 for a lone Thread, which has loops of its own.
};

template <Source kSource>
testing::AssertionResult copies(const Shape& shape) {
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ % sizeof(Vector) == 0);
  constexpr std::size_t kGuard = 64;
  constexpr std::byte kUntouched{0xff};
  // The source ends with its allocation, so that the address sanitizer sees any stray read.
  std::vector<std::byte> source(shape.from_offset + shape.bytes);
  std::byte* from = source.data() + shape.from_offset;
  for (std::size_t i = 0; i < shape.bytes; ++i) from[i] = std::byte(i % 251);
  std::vector<std::byte> dest(kGuard + shape.to_offset + shape.bytes + kGuard, kUntouched);
  std::vector<std::byte> expected = dest;
  std::byte* to = dest.data() + kGuard + shape.to_offset;
  std::copy_n(from, shape.bytes, expected.data() + kGuard + shape.to_offset);

  ASAN_POISON_MEMORY_REGION(source.data(), shape.from_offset);
  if (shape.threads == 0) copy_shared_out<kSource>(Thread{}, to, from, shape.bytes);
  for (unsigned rank = 0; rank < shape.threads; ++rank) {
    copy_shared_out<kSource>(OneOfMany{rank, shape.threads}, to, from, shape.bytes);
  }
  ASAN_UNPOISON_MEMORY_REGION(source.data(), shape.from_offset);

  if (std::memcmp(dest.data(), expected.data(), dest.size()) == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "byte " << &*std::ranges::mismatch(dest, expected).in1 - to << " of " << shape.bytes
         << " is wrong, from offset " << shape.from_offset << " to offset " << shape.to_offset
         << " with " << shape.threads << " threads";
}

TEST(Copy, MovesEveryShortLengthAtEveryPairOfAlignments) {
  for (unsigned bytes = 0; bytes <= 2 * kShortCopyBytes + 2; ++bytes) {
    for (unsigned offsets = 0; offsets < 16 * 16; ++offsets) {
      ASSERT_TRUE(copies<Source::kOwn>({bytes, offsets / 16, offsets % 16, 0}));
      ASSERT_TRUE(copies<Source::kPeer>({bytes, offsets / 16, offsets % 16, 3}));
    }
  }
}

TEST(Copy, MovesLengthsAroundWholeTilesWithAnyGroup) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (const unsigned threads : {0, 1, 2, 31, 32, 33, 63, 64, 65, 100, 256, 1000, 1024}) {
    const std::size_t tile = std::max(threads / 32, 1U) * sizeof(Vector) * 32 * kShiftedInFlight;
    for (int round = 0; round < 48; ++round) {
      const std::size_t bytes =
          round % 2 == 0 ? tile * (1 + random() % 4) - 64 + random() % 128 : random() % (5 * tile);
      const auto offset = [&] { return unsigned(random() % 16); };
      const Shape shape = round % 3 == 0 ? Shape{bytes / 16 * 16, 0, 0, threads}
                                         : Shape{bytes, offset(), offset(), threads};
      ASSERT_TRUE(round < 24 ? copies<Source::kOwn>(shape) : copies<Source::kPeer>(shape));
    }
  }
}

}  // namespace
}  // namespace anyshmem::detail
