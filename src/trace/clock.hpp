// Relates the clocks of GPUs and of other machines to PE 0's.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "backend/platform.hpp"

namespace anyshmem::detail::trace {

/// What must be added to one clock, about the time when it read `at`, to get another's reading.
struct Offset {
  std::int64_t at = 0;
  std::int64_t least = 0;
  std::int64_t most = 0;

  [[nodiscard]] std::int64_t likely() const { return std::midpoint(least, most); }
  [[nodiscard]] std::int64_t error() const { return std::abs(most - least) / 2; }
  /// The values that both allow, if any.
  [[nodiscard]] std::optional<Offset> common(const Offset& other) const;
};

/// Two measurements, between which a clock is taken to drift evenly. They may be the same one.
struct Drift {
  Offset first;
  Offset last;

  [[nodiscard]] std::int64_t convert(std::int64_t reading) const;
  [[nodiscard]] std::int64_t error() const { return std::max(first.error(), last.error()); }
};

/// Collective. Measures the offset from this PE's clock to PE 0's.
Offset measure_host_clock(Bootstrap& bootstrap, const Node& node);

/// Measures the offset from the GPU's clock to this PE's. It waits for running kernels.
Offset measure_gpu_clock(Platform& platform);

}  // namespace anyshmem::detail::trace
