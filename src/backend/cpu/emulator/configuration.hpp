#pragma once

#include <cstddef>
#include <vector>

#include "config/launch.hpp"

namespace anyshmem::detail::cpu {

inline constexpr unsigned kMaxGroupSize = 1024;
inline constexpr unsigned kMaxGridWidth = 0x7fffffff;
inline constexpr unsigned kMaxGridHeight = 65535;
/// At least what any GPU offers, so that no program has to change.
inline constexpr std::size_t kMaxSharedBytes = std::size_t{256} << 10;

struct Configuration {
  unsigned resident_groups;
  std::size_t stack_bytes;
  std::vector<int> visible_gpus;  ///< Empty: all.

  /// The resident work-groups are spread evenly over these.
  [[nodiscard]] unsigned multiprocessors() const;
};

/// Read from the environment at the first call. A bad setting ends the process.
const Configuration& configuration();

/// Bad variables of a launcher count as none here. Init reports them.
Launch launch_or_alone() noexcept;

}  // namespace anyshmem::detail::cpu
