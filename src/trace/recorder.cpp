#include "trace/recorder.hpp"

#include <algorithm>
#include <cstring>

#include "backend/access_pool.hpp"
#include "diag/thread_counters.hpp"

namespace anyshmem::detail::trace {
namespace {

constexpr std::uint64_t kLogWindowKey = std::uint64_t{4} << 56;

/// Passes over events that a thread has claimed but not yet filled in.
Recording read_log(const TraceLog& log, const TraceEvent* events) {
  Recording recording;
  const std::uint64_t offered = device::load_acquire(&log.offered);
  const std::uint64_t kept = std::min(offered, log.capacity);
  recording.dropped = offered - kept;
  for (const TraceEvent& event : std::span(events, kept)) {
    if (device::load_acquire(&event.begin_ns) != 0) recording.events.push_back(event);
  }
  for (const TraceLog::Name& name : log.names) {
    recording.names.emplace_back(name.text, ::strnlen(name.text, sizeof name.text));
  }
  return recording;
}

}  // namespace

Recorder::Recorder(Platform& platform, Node& node, int n_pes, std::uint64_t event_bytes)
    : baseline_(n_pes) {
  const bool is_gpu = platform.facts().is_gpu;
  const std::uint64_t capacity = event_bytes / sizeof(TraceEvent) / (is_gpu ? 2 : 1);
  host_log_ = map_zeroed<TraceLog>(sizeof(TraceLog) + capacity * sizeof(TraceEvent));
  host_log_->capacity = capacity;
  if (capacity != 0) host_log_->events = reinterpret_cast<TraceEvent*>(host_log() + 1);
  if (is_gpu) make_gpu_log(platform, node, capacity);
  restart_counters(n_pes);
}

void Recorder::make_gpu_log(Platform& platform, Node& node, std::uint64_t capacity) {
  const std::uint64_t events_at = sizeof(TraceLog) + std::span(baseline_.device).size_bytes();
  const std::uint64_t bytes = events_at + capacity * sizeof(TraceEvent);
  const Chunk whole{0, round_up(bytes, kWindowGranule)};
  gpu_window_ = platform.make_window(node, kLogWindowKey, whole.bytes, false);
  gpu_window_->commit(whole);

  const auto image = map_zeroed<TraceLog>(bytes);
  image->counters = reinterpret_cast<std::uint64_t*>(gpu_log() + 1);
  image->capacity = capacity;
  if (capacity != 0) image->events = reinterpret_cast<TraceEvent*>(gpu_window_->base() + events_at);
  AccessPool::current->copy(gpu_log(), image.get(), bytes);
}

TraceLog* Recorder::gpu_log() const {
  return gpu_window_ != nullptr ? reinterpret_cast<TraceLog*>(gpu_window_->base()) : nullptr;
}

Counts Recorder::totals() const {
  Counts totals = sum_counters();
  if (gpu_log() != nullptr) {
    AccessPool::current->copy(totals.device.data(), gpu_log() + 1,
                              std::span(totals.device).size_bytes());
  }
  return totals;
}

Counts Recorder::counts() {
  const std::scoped_lock lock(mutex_);
  Counts counts = totals();
  for (std::size_t i = 0; i < counts.host.size(); ++i) {
    counts.host[i] -= baseline_.host[i];
    counts.device[i] -= baseline_.device[i];
  }
  return counts;
}

void Recorder::reset_counts() {
  const std::scoped_lock lock(mutex_);
  baseline_ = totals();
}

void Recorder::add_proxy_work(const char* name, int pe, std::uint64_t bytes, std::uint64_t begin_ns,
                              std::uint64_t end_ns) const {
  if (TraceEvent* event = add_event(*host_log_, name, Activity::kProxy, pe, bytes)) {
    event->end_ns = end_ns;
    device::store_relaxed(&event->begin_ns, begin_ns);
  }
}

Recording Recorder::host_recording() const { return read_log(*host_log_, host_log_->events); }

Recording Recorder::gpu_recording() const {
  if (gpu_log() == nullptr) return {};
  const auto log = map_zeroed<TraceLog>();
  AccessPool::current->copy(log.get(), gpu_log(), sizeof(TraceLog));
  std::vector<TraceEvent> events(std::min(log->offered, log->capacity));
  AccessPool::current->copy(events.data(), log->events, std::span(events).size_bytes());
  return read_log(*log, events.data());
}

}  // namespace anyshmem::detail::trace
