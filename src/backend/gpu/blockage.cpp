#include "backend/gpu/blockage.hpp"

namespace anyshmem::detail {
namespace {

using std::chrono_literals::operator""ms;

/// Without MPS, contexts get time slices of milliseconds, so even a free stream can be this slow.
constexpr auto kProbeLimit = 200ms;
/// The lines of one report share a probe.
constexpr auto kFindingLasts = 1000ms;

}  // namespace

void BlockageHint::probe() {
  const vendor::Context::Scope scope(stream_.context());
  hipEvent_t event = nullptr;
  // A GPU that fails here is reported by whoever uses it next.
  bool is_free = hipEventCreateWithFlags(&event, hipEventDisableTiming) != hipSuccess;
  is_free = is_free || hipEventRecord(event, stream_.get()) != hipSuccess;
  finding_ = Finding::kQueueBlocked;
  for (const auto until = Clock::now() + kProbeLimit; !is_free && Clock::now() < until;) {
    std::this_thread::sleep_for(1ms);
    is_free = hipEventQuery(event) != hipErrorNotReady;
  }
  if (is_free) finding_ = Finding::kFree;
  if (event != nullptr) static_cast<void>(hipEventDestroy(event));
}

std::string BlockageHint::ask() {
  if (stream_.context().was_reset()) return {};
  try {
    if (!thread_) thread_.emplace([this] { probe(); });
    if (Clock::now() > probed_at_ + kFindingLasts && thread_->is_idle()) {
      finding_ = Finding::kCallBlocks;
      thread_->request();
      probed_at_ = Clock::now();
      while (!thread_->is_idle() && Clock::now() < probed_at_ + kProbeLimit) {
        std::this_thread::sleep_for(1ms);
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

}  // namespace anyshmem::detail
