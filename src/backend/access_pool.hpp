#pragma once

#include <mutex>
#include <vector>
#include "backend/platform.hpp"

namespace anyshmem::detail {

/// How host threads reach the device's memory. Each call is complete when it returns.
class AccessPool {
 public:
  AccessPool(Platform& platform, bool host_heap);
  AccessPool(const AccessPool&) = delete;
  AccessPool& operator=(const AccessPool&) = delete;
  ~AccessPool();

  // The one that exists, with the facts that every call asks for.
  static inline AccessPool* current = nullptr;
  static inline bool beside_gpu = false;
  static inline bool heap_is_host = true;

  void copy(void* to, const void* from, std::size_t bytes);
  void write(void* to, const void* from, std::size_t bytes);
  std::uint64_t atomic(std::byte* at, const Atomic& atomic);
  void zero(std::byte* at, std::size_t bytes);

 private:
  /// A thread borrows a port for one call, so that none waits for another's.
  template <class Use>
  void with_access(Use use);

  Platform& platform_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<DeviceAccess>> idle_;
};

}  // namespace anyshmem::detail
