#pragma once

#include <anyshmem/detail/arch/arch.hpp>
#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "util/thread.hpp"

namespace anyshmem::detail {

/// Launches a kernel from a thread of its own, since a launch can block for as long as another
/// kernel runs. Only one thread at a time may make requests.
class LaunchThread {
 public:
  explicit LaunchThread(std::function<void()> launch)
      : launch_(std::move(launch)), thread_("anyshmem-launch", [this] { run(); }) {}
  ~LaunchThread() {
    order_.store(Order::kEnd);
    order_.notify_one();
  }

  /// Whether the last launch has returned. Rethrows its exception.
  [[nodiscard]] bool is_idle() const {
    if (order_.load() != Order::kNone) return false;
    if (failure_) std::rethrow_exception(failure_);
    return true;
  }

  /// Call this only while is_idle() holds.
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
  LibraryThread thread_;  ///< This comes last, so that it is joined first.
};

}  // namespace anyshmem::detail
