#pragma once

#include <utility>

#include "platform/memory_port.hpp"

namespace anyshmem::detail {

/// A port that skips the fences and flushes with nothing before them, which a GPU makes dear.
class PortBatch {
 public:
  explicit PortBatch(MemoryPort& port) : port_(port), is_host_(port.is_host()) {}

  [[nodiscard]] bool is_host() const { return is_host_; }

  MemoryPort* operator->() {
    unflushed_ = unfenced_ = true;
    return &port_;
  }

  /// In host memory it also orders what the network wrote in place.
  void fence() {
    if (std::exchange(unfenced_, false) || is_host_) port_.fence();
  }

  void flush() {
    unfenced_ = false;
    if (std::exchange(unflushed_, false)) port_.flush();
  }

 private:
  MemoryPort& port_;
  bool is_host_;
  bool unflushed_ = false;
  bool unfenced_ = false;
};

}  // namespace anyshmem::detail
