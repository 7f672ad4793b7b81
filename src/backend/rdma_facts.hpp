#pragma once

#include <cstdint>

namespace anyshmem::detail {

/// What a network has to know of a device's memory.
struct RdmaFacts {
  enum class Memory : std::uint8_t { kHost, kCuda, kRocm };

  Memory memory = Memory::kHost;
  /// Whether a card may use it, and its writes can be made visible to running kernels.
  bool is_capable = true;
  bool needs_flush = false;  ///< Whether that takes a call.
};

}  // namespace anyshmem::detail
