#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "gpus.hpp"
#include "hip_call.hpp"
#include "util/per_thread.hpp"

namespace anyshmem::detail::cpu {

/// The memory that HIP calls allocated or registered.
class Regions {
 public:
  /// Whether a region is the process's own memory, addresses of hipMemAddressReserve, or the view
  /// of an IPC handle.
  enum class Origin : std::uint8_t { kOwn, kReserved, kOpened };

  struct Region {
    std::size_t bytes = 0;
    hipMemoryType type = hipMemoryTypeUnregistered;
    std::shared_ptr<void> storage;  ///< Null for registered memory.
    Origin origin = Origin::kOwn;
    int gpu = current_gpu();
  };

  void add(const void* start, Region region) {
    const std::lock_guard lock(mutex_);
    require(regions_.emplace(start, std::move(region)).second, hipErrorHostMemoryAlreadyRegistered);
  }

  template <class Test>
  Region take(const void* start, Test is_right_kind, hipError_t otherwise = hipErrorInvalidValue) {
    const std::lock_guard lock(mutex_);
    const auto found = regions_.find(start);
    require(found != regions_.end() && is_right_kind(found->second), otherwise);
    return std::move(regions_.extract(found).mapped());
  }

  /// The region that holds `start`, or an unregistered one. Refuses a range that starts in an
  /// allocation and runs past its end.
  Region around(const void* start, std::size_t bytes = 0) {
    const std::lock_guard lock(mutex_);
    auto found = regions_.upper_bound(start);
    if (found == regions_.begin()) return {};
    const auto& [base, region] = *--found;
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(base);
    if (offset >= region.bytes) return {};
    require(bytes <= region.bytes - offset || !region.storage);
    return region;
  }

  hipMemoryType type_of(const void* start, std::size_t bytes = 0) {
    return around(start, bytes).type;
  }

 private:
  std::mutex mutex_;
  std::map<const void*, Region> regions_;
};

inline Regions& regions() { return per_process<Regions>(); }

}  // namespace anyshmem::detail::cpu
