// The missing fences and quiets that chaos mode brings to light.
#include <gtest/gtest.h>

#include "job.hpp"

namespace anyshmem::detail::test {
namespace {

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
