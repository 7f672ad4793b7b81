#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "backend/device_access.hpp"

namespace anyshmem::detail::test {

template <class T>
T apply_atomic(T& target, const Atomic& atomic) {
  const std::atomic_ref place(target);
  const auto operand = static_cast<T>(atomic.operand);
  auto expected = static_cast<T>(atomic.expected);
  switch (atomic.op) {
    case AtomicOp::kFetch: return place.load();
    case AtomicOp::kSet:
    case AtomicOp::kSwap: return place.exchange(operand);
    case AtomicOp::kAdd: return place.fetch_add(operand);
    case AtomicOp::kAnd: return place.fetch_and(operand);
    case AtomicOp::kOr: return place.fetch_or(operand);
    case AtomicOp::kXor: return place.fetch_xor(operand);
    case AtomicOp::kCompareSwap: place.compare_exchange_strong(expected, operand); break;
    case AtomicOp::kAddFloat: std::abort();  // These tests make none.
  }
  return expected;
}

/// A DeviceAccess to host memory. Posing as a GPU's, it takes every liberty that DeviceAccess
/// allows: nothing happens before a flush, and then in a random order between fences.
class TestAccess final : public DeviceAccess {
 public:
  explicit TestAccess(bool is_host, unsigned seed = 1) : is_host_(is_host), random_(seed) {}

  [[nodiscard]] bool is_host() const override { return is_host_; }

  void write(std::byte* to, const void* from, std::size_t bytes) override {
    std::array<std::uint64_t, 2> data{};
    std::memcpy(data.data(), from, bytes);
    run([=] { store(to, data.data(), bytes); });
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (first_unfenced_ != 0) ++fenced_copies;
    run([=] { store(to, from, bytes); });
  }

  void atomic(std::byte* address, const Atomic& atomic, std::uint64_t* old) override {
    const auto apply = [=] {
      const std::uint64_t value =
          atomic.width == 4 ? apply_atomic(*reinterpret_cast<std::uint32_t*>(address), atomic)
                            : apply_atomic(*reinterpret_cast<std::uint64_t*>(address), atomic);
      if (old != nullptr) *old = value;
    };
    if (is_host_) return apply();
    queue_.emplace_back(apply);
  }

  void fence() override { first_unfenced_ = queue_.size(); }

  void flush() override {
    for (const auto& operation : queue_) operation();
    queue_.clear();
    fence();
    ++flushes;
  }

  void flush_network_writes() override { on_network_flush(); }
  void pin(void* /*buffer*/, std::size_t bytes) override { pinned_bytes += bytes; }

  /// Tests poll aligned words, as programs do.
  static void store(void* to, const void* from, std::size_t bytes) {
    const auto addresses =
        reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
    if (bytes == 8 && addresses % 8 == 0) {
      __atomic_store_n(static_cast<std::uint64_t*>(to),
                       __atomic_load_n(static_cast<const std::uint64_t*>(from), __ATOMIC_ACQUIRE),
                       __ATOMIC_RELEASE);
    } else {
      std::memcpy(to, from, bytes);
    }
  }

  std::function<void()> on_network_flush = [] {};
  std::atomic<std::size_t> flushes = 0;
  std::atomic<std::size_t> fenced_copies = 0;  ///< Each costs a GPU a flush.
  std::atomic<std::size_t> pinned_bytes = 0;

 private:
  template <class Operation>
  void run(Operation operation) {
    if (is_host_) return operation();
    // Jumps the queue, which leaves the atomics in their order.
    const std::size_t most = std::min<std::size_t>(queue_.size() - first_unfenced_, 16);
    queue_.emplace(queue_.end() - static_cast<std::ptrdiff_t>(random_() % (most + 1)), operation);
  }

  bool is_host_;
  std::minstd_rand random_;
  std::vector<std::function<void()>> queue_;
  std::size_t first_unfenced_ = 0;
};

}  // namespace anyshmem::detail::test
