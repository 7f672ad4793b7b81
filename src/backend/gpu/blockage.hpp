#pragma once

#include <chrono>
#include <optional>

#include "backend/gpu/launch_thread.hpp"
#include "backend/gpu/stream.hpp"
#include "util/stall_hint.hpp"

namespace anyshmem::detail {

/// Adds to the report of a stall whether CUDA holds up this PE's new work, which the wait may need.
/// It finds out by passing an event through a stream of the library's, on a thread that may block.
class BlockageHint {
 public:
  explicit BlockageHint(Stream stream) : stream_(std::move(stream)) {}

 private:
  using Clock = std::chrono::steady_clock;
  enum class Finding { kCallBlocks, kQueueBlocked, kFree };

  std::string ask();
  void probe();

  Stream stream_;
  std::atomic<Finding> finding_{Finding::kFree};
  Clock::time_point probed_at_;
  std::optional<LaunchThread> thread_;
  StallHint hint_{[this] { return ask(); }};
};

}  // namespace anyshmem::detail
