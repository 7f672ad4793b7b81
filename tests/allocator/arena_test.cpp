#include "memory/arena.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace anyshmem::detail {
namespace {

Descriptor open_file() { return Descriptor(check_system(::open("/", O_PATH), "cannot open /")); }

/// Like a GPU's, it keeps a descriptor on offer for each chunk.
struct OfferingWindow final : Window {
  [[nodiscard]] std::byte* base() const override { return nullptr; }
  std::byte* attach(int /*pe*/) override { return nullptr; }
  void commit(Chunk /*chunk*/) override { offers.push_back(open_file()); }
  void follow(int /*pe*/, Chunk /*chunk*/) override {}
  void discard(Chunk /*chunk*/) override {}

  std::vector<Descriptor> offers;
};

TEST(Arena, ALargeBlockLeavesTheProgramItsDescriptors) {
  constexpr std::uint64_t kGranules = 256;
  rlimit limit{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &limit), 0);
  limit.rlim_cur = kGranules / 2;
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);

  OfferingWindow window;
  Arena arena(window, kGranules * kWindowGranule, [](Chunk /*chunk*/) {});
  arena.allocate(kGranules * kWindowGranule);
  EXPECT_EQ(window.offers.size(), kGranules);
  std::vector<Descriptor> of_program(limit.rlim_cur);
  for (Descriptor& file : of_program) ASSERT_NO_THROW(file = open_file());
}

}  // namespace
}  // namespace anyshmem::detail
