// When the proxy sleeps. A thread that only yields never counts as having given up its core.
#include "proxy/idle_backoff.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

namespace anyshmem::detail::test {
namespace {

/// Whether a proxy sleeps in the first 50 ms after its last work.
bool sleeps_in_a_pause(bool shares_core, std::optional<double> poll_s) {
  using Clock = std::chrono::steady_clock;
  const auto sleeps = [] {
    rusage usage{};
    check_system(::getrusage(RUSAGE_THREAD, &usage), "getrusage");
    return usage.ru_nvcsw;
  };
  std::atomic<bool> asleep = false;
  IdleBackoff backoff(asleep, shares_core, poll_s);
  backoff.reset();
  const auto before = sleeps();
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(50);
  // A loaded machine may take the whole pause away, so some passes always follow it.
  for (int late_passes = 0; late_passes < 8; late_passes += Clock::now() < end ? 0 : 1) {
    backoff.pause(false);
  }
  return sleeps() >= before + 3;
}

TEST(IdleBackoff, PollsThroughAPauseOnlyOnACoreOfItsOwn) {
  EXPECT_FALSE(sleeps_in_a_pause(false, std::nullopt));
  EXPECT_TRUE(sleeps_in_a_pause(true, std::nullopt));
}

TEST(IdleBackoff, TheSettingHoldsEitherWay) {
  EXPECT_FALSE(sleeps_in_a_pause(true, 60));
  EXPECT_TRUE(sleeps_in_a_pause(false, 0));
}

}  // namespace
}  // namespace anyshmem::detail::test
