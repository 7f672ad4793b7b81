#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "util/error.hpp"

namespace anyshmem::detail {

/// Decides what the proxy does between passes. No kernel or network can wake a thread, so it
/// has to poll: at full speed after work, and ever more rarely the longer it is idle.
class IdleBackoff {
 public:
  /// `poll_s` is how long it stays at full speed, if the user has said.
  IdleBackoff(std::atomic<bool>& asleep, bool shares_core, std::optional<double> poll_s)
      : asleep_(asleep),
        shares_core_(shares_core),
        poll_time_(poll_s.value_or(shares_core ? kPollSharingCore : kPollOnOwnCore)) {}

  void reset() { idle_passes_ = 0; }

  /// Follows a pass that found nothing. `busy` means that transfers are still in flight.
  void pause(bool busy) {
    // A network may report in one poll what it received in the poll before.
    if (++idle_passes_ % 2 != 0) return;
    const Clock::time_point now = Clock::now();
    if (idle_passes_ == 2 || busy) last_work_ = now;
    const Clock::duration idle = now - last_work_;
    if (idle <= poll_time_) {
      if (shares_core_ || idle > kSpinTime) std::this_thread::yield();
    } else {
      sleep(std::min(idle / 16, affordable_sleep()));
    }
  }

  void interrupt() noexcept {
    {
      const std::scoped_lock lock(mutex_);
      asleep_.store(false, std::memory_order_relaxed);
    }
    woken_.notify_one();
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// In seconds. Longer than most sleeps, so that the answer of a peer who was asleep finds this
  /// one awake.
  static constexpr double kPollSharingCore = 0.003;
  /// Longer than the phases in which a solver or a model computes.
  static constexpr double kPollOnOwnCore = 0.5;
  /// With a core to itself, it does not even yield while an answer may be on its way.
  static constexpr std::chrono::microseconds kSpinTime{100};
  static constexpr std::chrono::microseconds kLeastCost{5};
  static constexpr std::chrono::microseconds kMostCost{100};

  /// The sleep that keeps this thread at 1% of a core. Waking and polling cost from 5 to over 30
  /// us, depending on the machine and the network, so the cost is measured.
  Clock::duration affordable_sleep() {
    timespec time{};
    check_system(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time), "clock_gettime");
    const Clock::duration used =
        std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    const Clock::duration cost = used - std::exchange(cpu_time_, used);
    mean_cost_ += (std::clamp<Clock::duration>(cost, kLeastCost, kMostCost) - mean_cost_) / 8;
    return 100 * mean_cost_;
  }

  void sleep(Clock::duration time) {
    std::unique_lock lock(mutex_);
    asleep_.store(true, std::memory_order_relaxed);
    woken_.wait_for(lock, time, [&] { return !asleep_.load(std::memory_order_relaxed); });
    asleep_.store(false, std::memory_order_relaxed);
  }

  std::atomic<bool>& asleep_;
  bool shares_core_;
  std::chrono::duration<double> poll_time_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::uint64_t idle_passes_ = 0;
  Clock::time_point last_work_;
  Clock::duration cpu_time_{};
  Clock::duration mean_cost_ = kLeastCost;
};

}  // namespace anyshmem::detail
