#pragma once

#include <anyshmem/detail/arch/arch.hpp>
#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "util/thread.hpp"

namespace anyshmem::detail {

/// Makes a launch that may block for as long as a kernel runs, so that whoever asks for it need
/// not. One thread at a time may ask.
class LaunchThread {
 public:
  explicit LaunchThread(std::function<void()> launch)
      : launch_(std::move(launch)), thread_("anyshmem-launch", [this] { run(); }) {}
  LaunchThread(const LaunchThread&) = delete;
  LaunchThread& operator=(const LaunchThread&) = delete;
  ~LaunchThread() {
    order_.store(Order::kEnd);
    order_.notify_one();
  }

  /// Whether the last launch has returned. Throws what that threw.
  [[nodiscard]] bool is_idle() const {
    if (order_.load() != Order::kNone) return false;
    if (failure_) std::rethrow_exception(failure_);
    return true;
  }

  /// Only while it is idle.
  void request() {
    order_.store(Order::kLaunch);
    order_.notify_one();
  }

 private:
  enum class Order { kNone, kLaunch, kEnd };

  /// Requests come in bursts, and waking a thread takes longer than a launch.
  static constexpr std::uint64_t kPollNs = 2'000'000;

  void run() {
    for (;;) {
      const std::uint64_t until = device::now_ns() + kPollNs;
      while (order_.load() == Order::kNone && device::now_ns() < until) std::this_thread::yield();
      order_.wait(Order::kNone);
      Order order = order_.load();
      if (order == Order::kEnd) return;
      try {
        launch_();
      } catch (...) {
        failure_ = std::current_exception();
      }
      order_.compare_exchange_strong(order, Order::kNone);
    }
  }

  std::function<void()> launch_;
  std::exception_ptr failure_;
  std::atomic<Order> order_{Order::kNone};
  LibraryThread thread_;  ///< Last, so that it is joined first.
};

}  // namespace anyshmem::detail
