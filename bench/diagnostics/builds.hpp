// The kernels of kernels.hpp, which are compiled once with stall detection and once without.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

namespace bench {

enum class Row { kRoundTrip, kGroupRoundTrip, kBarrier, kSum, kAlltoall, kBroadcast };

/// The floats that one PE sends to another in each iteration.
inline constexpr int kCount = 8;

struct Buffers {
  float* dest;
  const float* source;
  std::uint64_t* signal;  ///< 0 at the launch.
};

using Launch = void(Row row, Buffers buffers, int iterations, hipStream_t stream);

// Not const: clang would put a constant on the GPU too, where the function does not exist.
extern Launch* launch_watched;
extern Launch* launch_unwatched;

}  // namespace bench
