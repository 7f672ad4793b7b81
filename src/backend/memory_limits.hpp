// How large a PE's windows can be, under the limits of its machine and its process.
#pragma once

#include "backend/platform.hpp"

namespace anyshmem::detail {

struct MemoryLimits {
  enum class Bound : std::uint8_t { kSetting, kDevice, kMachine, kCgroup, kFileSize, kAddresses };

  std::uint64_t heap = ~std::uint64_t{0};
  Bound bound = Bound::kDevice;                  ///< What keeps the heap from being larger.
  std::uint64_t teams = std::uint64_t{1} << 30;  ///< For the team records of each side.

  /// Keeps what both allow.
  void narrow(const MemoryLimits& other);
  /// As in "a limit set by ...".
  [[nodiscard]] const char* name_bound() const;
};

/// For one of the `pes` PEs of a machine. Throws if a limit leaves no room for a job.
MemoryLimits find_memory_limits(const DeviceFacts& facts, const Settings& settings,
                                std::uint64_t pes);

/// Where a PE's own window of this size starts: at a multiple of the result, which is as large as
/// a block may ask for unless addresses are short. Finding such a place takes that many more.
std::uint64_t window_alignment(std::uint64_t bytes);

}  // namespace anyshmem::detail
