// How large a PE's windows can be, under the limits of its machine and its process.
#pragma once

#include "backend/platform.hpp"

namespace anyshmem::detail {

struct MemoryLimits {
  enum class Bound : std::uint8_t {
    kSetting,
    kNvshmemSetting,
    kDevice,
    kMachine,
    kCgroup,
    kFileSize,
    kAddresses
  };

  std::uint64_t heap = ~std::uint64_t{0};
  Bound bound = Bound::kDevice;                  ///< What keeps the heap from being larger.
  std::uint64_t teams = std::uint64_t{1} << 30;  ///< For the team records of each side.
  std::uint64_t registered = ~std::uint64_t{0};  ///< Addresses for symmetric registrations.

  /// Lowers each limit to the other's, where that is smaller.
  void narrow(const MemoryLimits& other);
  /// Returns the words that complete "a limit set by ...".
  [[nodiscard]] const char* name_bound() const;
};

/// Finds the limits of one of a machine's `pes` PEs. Throws if a limit leaves no room for a job.
MemoryLimits find_memory_limits(const DeviceFacts& facts, const Settings& settings,
                                std::uint64_t pes);

/// Returns the alignment of a PE's own window: the largest that a block may ask for, unless the
/// address space is short. Aligning the window reserves that many more addresses.
std::uint64_t window_alignment(std::uint64_t bytes);

}  // namespace anyshmem::detail
