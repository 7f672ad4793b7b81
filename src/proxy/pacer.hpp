#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace anyshmem::detail {

/// Decides what the proxy does between passes. Neither a kernel nor MPI can wake a thread, so it
/// has to poll: at full speed after work, and ever more rarely as the quiet lasts.
class Pacer {
 public:
  explicit Pacer(std::atomic<bool>& asleep) : asleep_(asleep) {}

  void worked() { idle_passes_ = 0; }

  /// After a pass that found nothing. With `busy`, work is under way out of sight.
  void rest(bool busy) {
    // MPI reports in one poll what it received in the poll before.
    if (++idle_passes_ % 2 != 0) return;
    const Clock::time_point now = Clock::now();
    if (idle_passes_ == 2 || busy) last_work_ = now;
    const Clock::duration idle = now - last_work_;
    if (idle < kEagerTime) {
      std::this_thread::yield();
    } else {
      sleep(std::min<Clock::duration>(idle / 16, kLongestSleep));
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

  /// Longer than a sleep, so that the answer of a peer who was asleep finds this one awake.
  static constexpr std::chrono::microseconds kEagerTime{3000};
  /// Waking and polling cost 10 to 20 us, which makes about 1% of a core.
  static constexpr std::chrono::microseconds kLongestSleep{2000};

  void sleep(Clock::duration time) {
    std::unique_lock lock(mutex_);
    asleep_.store(true, std::memory_order_relaxed);
    woken_.wait_for(lock, time, [&] { return !asleep_.load(std::memory_order_relaxed); });
    asleep_.store(false, std::memory_order_relaxed);
  }

  std::atomic<bool>& asleep_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::uint64_t idle_passes_ = 0;
  Clock::time_point last_work_;
};

}  // namespace anyshmem::detail
