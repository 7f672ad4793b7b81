#pragma once

#include <utility>

#include "backend/device_access.hpp"

namespace anyshmem::detail {

/// Wraps a DeviceAccess, and skips fences and flushes that follow no operation: a GPU's are slow.
class AccessBatch {
 public:
  explicit AccessBatch(DeviceAccess& access) : access_(access), is_host_(access.is_host()) {}

  [[nodiscard]] bool is_host() const { return is_host_; }

  DeviceAccess* operator->() {
    unflushed_ = unfenced_ = true;
    return &access_;
  }

  /// In host memory it also orders what the network wrote in place.
  void fence() {
    if (std::exchange(unfenced_, false) || is_host_) access_.fence();
  }

  void flush() {
    unfenced_ = false;
    if (std::exchange(unflushed_, false)) access_.flush();
  }

 private:
  DeviceAccess& access_;
  bool is_host_;
  bool unflushed_ = false;
  bool unfenced_ = false;
};

}  // namespace anyshmem::detail
