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

  /// Without MPS, contexts get time slices of milliseconds, so even a free stream can be this slow.
  static constexpr std::chrono::milliseconds kProbeLimit{200};
  /// The lines of one report share a probe.
  static constexpr std::chrono::seconds kFindingLasts{1};

  std::string ask() {
    if (stream_.context().was_reset()) return {};
    try {
      if (!thread_) thread_.emplace([this] { probe(); });
      if (Clock::now() > probed_at_ + kFindingLasts && thread_->is_idle()) {
        finding_ = Finding::kCallBlocks;
        thread_->request();
        probed_at_ = Clock::now();
        while (!thread_->is_idle() && Clock::now() < probed_at_ + kProbeLimit) {
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
      }
    } catch (const Error&) {
      return {};  // A failed probe must not cost the stall its report.
    }
    switch (finding_) {
      case Finding::kCallBlocks:
        return "A thread of this PE is in a CUDA call that waits for the running kernels and holds "
               "up all launches. If this wait needs one, make that call earlier: a dlopen of GPU "
               "code, a kernel's first launch (or set CUDA_MODULE_LOADING=EAGER), a launch with a "
               "larger stack (or use cudaDeviceSetLimit), cudaFree or cudaMemcpy";
      case Finding::kQueueBlocked:
        return "This PE's streams share hardware queues, and new work stands behind a wait. Use "
               "fewer streams, or raise CUDA_DEVICE_MAX_CONNECTIONS, up to 32";
      default: return {};
    }
  }

  void probe() {
    const vendor::Context::Scope scope(stream_.context());
    hipEvent_t event = nullptr;
    // A GPU that fails here is reported by whoever uses it next.
    bool is_free = hipEventCreateWithFlags(&event, hipEventDisableTiming) != hipSuccess;
    is_free = is_free || hipEventRecord(event, stream_.get()) != hipSuccess;
    finding_ = Finding::kQueueBlocked;
    for (const auto until = Clock::now() + kProbeLimit; !is_free && Clock::now() < until;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      is_free = hipEventQuery(event) != hipErrorNotReady;
    }
    if (is_free) finding_ = Finding::kFree;
    if (event != nullptr) static_cast<void>(hipEventDestroy(event));
  }

  Stream stream_;
  std::atomic<Finding> finding_{Finding::kFree};
  Clock::time_point probed_at_;
  std::optional<LaunchThread> thread_;
  StallHint hint_{[this] { return ask(); }};
};

}  // namespace anyshmem::detail
