#pragma once

#include "api/entry.hpp"

namespace anyshmem::detail {

/// A call changes symmetric memory between its rounds, where the team would not notice a second
/// caller.
class HeapGuard {
 public:
  explicit HeapGuard(Call call) { require(call, !taken_.exchange(true), {Cause::kSecondCaller}); }
  HeapGuard(const HeapGuard&) = delete;
  HeapGuard& operator=(const HeapGuard&) = delete;
  ~HeapGuard() { taken_.store(false, std::memory_order_release); }

 private:
  static inline std::atomic<bool> taken_{false};
};

}  // namespace anyshmem::detail
