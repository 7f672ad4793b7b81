#include "results.hpp"

#include <algorithm>

namespace anyshmem::python {
namespace {

/// Once a block has events of this many streams, it drops the events that have completed.
constexpr std::size_t kManyStreams = 256;

}  // namespace

QueuedResults::Event QueuedResults::make_event(Call call) {
  hipEvent_t event = nullptr;
  require_success(call, hipEventCreateWithFlags(&event, hipEventDisableTiming));
  // Destroying an event fails only if the context is already lost.
  return {event, [](hipEvent_t unused) { static_cast<void>(hipEventDestroy(unused)); }};
}

void QueuedResults::add(Call call, const void* block, hipStream_t stream) {
  const GpuScope on_gpu(call);
  if (is_capturing(call, stream)) return;
  std::vector<StreamEvent>& events = events_[block];
  if (events.size() >= kManyStreams) {
    std::erase_if(events, [](const StreamEvent& entry) {
      return hipEventQuery(entry.event.get()) == hipSuccess;
    });
  }
  auto entry = std::ranges::find(events, stream, &StreamEvent::stream);
  if (entry == events.end()) entry = events.insert(entry, {stream, make_event(call)});
  require_success(call, hipEventRecord(entry->event.get(), stream));
}

void QueuedResults::order(Call call, const void* block, hipStream_t current, hipStream_t consumer) {
  const GpuScope on_gpu(call);
  // A graph cannot depend on work outside its capture.
  if (is_capturing(call, consumer)) return;
  std::vector<StreamEvent> events = events_[block];
  if (current != consumer && !is_capturing(call, current)) {
    events.push_back({current, make_event(call)});
    require_success(call, hipEventRecord(events.back().event.get(), current));
  }
  for (const StreamEvent& entry : events) {
    require_success(call, hipStreamWaitEvent(consumer, entry.event.get(), 0));
  }
}

void QueuedResults::wait(Call call, const void* block) {
  const auto found = events_.find(block);
  if (found == events_.end()) return;
  const GpuScope on_gpu(call);
  // The loop runs over a copy, since other threads may queue more calls while it waits.
  for (const StreamEvent& entry : std::vector(found->second)) {
    wait_for(call, [&] { return hipEventQuery(entry.event.get()); });
  }
}

void QueuedResults::forget(Call call, const void* block) {
  const GpuScope on_gpu(call);
  events_.erase(block);
}

void QueuedResults::clear(Call call) noexcept {
  Lease on_gpu;
  // If the GPU is lost, finalize has to go on all the same.
  if (anyshmem_lease_gpu(call, &on_gpu.handle) != ANYSHMEM_OK) anyshmem_clear_error();
  events_.clear();
}

}  // namespace anyshmem::python
