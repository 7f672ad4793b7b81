#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

namespace anyshmem::detail::cpu {

/// Paces an OS thread that waits for memory to change.
class Backoff {
 public:
  void reset() { rounds_ = 0; }

  /// Spins, then offers the core, then sleeps. A sleep is a small part of the time waited so far,
  /// which bounds the latency that it adds.
  void wait() {
    using namespace std::chrono_literals;
    if (++rounds_ < kSpins) return relax();
    const auto now = Clock::now();
    if (rounds_ == kSpins) since_ = now;
    const auto waited = now - since_;
    if (waited < 400us || rounds_ < kSpins + kYields) return std::this_thread::yield();
    std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, 2ms));
  }

  /// For steps that may be real work: offers the core now and then, and never sleeps.
  void share_core(std::chrono::microseconds interval) {
    if (++rounds_ % kSpins != 0) return;
    const auto now = Clock::now();
    if (rounds_ == kSpins) since_ = now;
    if (now - since_ < interval) return;
    std::this_thread::yield();
    reset();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr unsigned kSpins = 32;
  /// With more threads than cores a single yield can outlast the time limit.
  static constexpr unsigned kYields = 8;

  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }

  std::uint64_t rounds_ = 0;
  Clock::time_point since_;
};

}  // namespace anyshmem::detail::cpu
