#pragma once

#include <atomic>
#include <mutex>
#include <vector>
#include "backend/platform.hpp"

namespace anyshmem::detail {

/// How host threads reach the device's memory. Each call but start_copy() is complete when it
/// returns.
class AccessPool {
 public:
  AccessPool(Platform& platform, bool host_heap);
  ~AccessPool();

  // There is one pool at a time. These are static because every host call reads them.
  static inline AccessPool* current = nullptr;
  static inline bool beside_gpu = false;
  static inline bool heap_is_host = true;

  void copy(void* to, const void* from, std::size_t bytes);
  /// The copy goes on by itself, and finish_copies() in any thread waits for it.
  void start_copy(void* to, const void* from, std::size_t bytes);
  static void finish_copies() {
    if (has_started_.load(std::memory_order_acquire)) current->flush_first();
  }
  void write(void* to, const void* from, std::size_t bytes);
  std::uint64_t atomic(std::byte* at, const Atomic& atomic);
  void zero(std::byte* at, std::size_t bytes);

 private:
  /// Each call borrows a DeviceAccess of its own, so that threads never wait for each other.
  template <class Use>
  void with_access(Use use);
  [[nodiscard]] bool is_within_host(const void* to, const void* from);
  void flush_first();

  static inline std::atomic<bool> has_started_ = false;

  Platform& platform_;
  std::mutex first_mutex_;
  /// This one is made with the pool, when no running kernel can block that. It has the started
  /// copies.
  std::unique_ptr<DeviceAccess> first_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<DeviceAccess>> idle_;
};

}  // namespace anyshmem::detail
