#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include "backend/device_access.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail {

/// What the pointers point at must outlive the Proxy. The proxy's thread calls the functions.
struct TransportConfig {
  int my_pe = 0;
  int n_pes = 1;
  Network* network = nullptr;      ///< May be null if every PE is mapped.
  DeviceAccess* access = nullptr;  ///< Used by the proxy's thread alone.

  /// Where a place in this PE or a mapped one lies here; null unless all `bytes` are in bounds.
  std::function<std::byte*(int pe, std::uint64_t offset, std::uint64_t bytes)> locate;
  /// Whether the port can do everything to a PE, atomics included. Asked once for each.
  std::function<bool(int pe)> mapped;

  /// Optional. `name` is a literal, and the times are those of std::chrono::steady_clock.
  std::function<void(const char* name, int pe, std::uint64_t bytes, std::uint64_t start_ns,
                     std::uint64_t end_ns)>
      on_work;

  [[nodiscard]] std::uint64_t trace_clock() const {
    if (!on_work) return 0;
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  void trace(const char* name, int pe, std::uint64_t bytes, std::uint64_t start) const {
    if (on_work) on_work(name, pe, bytes, start, trace_clock());
  }
};

}  // namespace anyshmem::detail
