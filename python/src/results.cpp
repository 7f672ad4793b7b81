#include "results.hpp"

#include <algorithm>

namespace anyshmem::python {
namespace {

/// From this many streams on, a block forgets those whose results are there.
constexpr std::size_t kManyStreams = 256;

}  // namespace

QueuedResults::Event QueuedResults::make_event(Call call) {
  hipEvent_t event = nullptr;
  require_success(call, hipEventCreateWithFlags(&event, hipEventDisableTiming));
  // That fails only if the context is already lost.
  return {event, [](hipEvent_t unused) { static_cast<void>(hipEventDestroy(unused)); }};
}

void QueuedResults::add(Call call, const void* block, hipStream_t stream) {
  const auto on_gpu = use_gpu(call);
  if (is_capturing(call, stream)) return;
  std::vector<Mark>& marks = marks_[block];
  if (marks.size() >= kManyStreams) {
    std::erase_if(marks,
                  [](const Mark& mark) { return hipEventQuery(mark.event.get()) == hipSuccess; });
  }
  auto mark = std::ranges::find(marks, stream, &Mark::stream);
  if (mark == marks.end()) mark = marks.insert(mark, {stream, make_event(call)});
  require_success(call, hipEventRecord(mark->event.get(), stream));
}

void QueuedResults::order(Call call, const void* block, hipStream_t current, hipStream_t consumer) {
  const auto on_gpu = use_gpu(call);
  // A graph cannot depend on work outside its capture.
  if (is_capturing(call, consumer)) return;
  std::vector<Mark> marks = marks_[block];
  if (current != consumer && !is_capturing(call, current)) {
    marks.push_back({current, make_event(call)});
    require_success(call, hipEventRecord(marks.back().event.get(), current));
  }
  for (const Mark& mark : marks) {
    require_success(call, hipStreamWaitEvent(consumer, mark.event.get(), 0));
  }
}

void QueuedResults::wait(Call call, const void* block) {
  const auto found = marks_.find(block);
  if (found == marks_.end()) return;
  const auto on_gpu = use_gpu(call);
  // A copy, since other threads may queue more meanwhile.
  for (const Mark& mark : std::vector(found->second)) {
    wait_for(call, [&] { return hipEventQuery(mark.event.get()); });
  }
}

void QueuedResults::forget(Call call, const void* block) {
  const auto on_gpu = use_gpu(call);
  marks_.erase(block);
}

void QueuedResults::clear() noexcept {
  try {
    const auto on_gpu = host::make_device_current();
    marks_.clear();
  } catch (const std::exception&) {
    marks_.clear();  // The GPU is lost, and finalize has to go on all the same.
  }
}

}  // namespace anyshmem::python
