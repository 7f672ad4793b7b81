// HIP's calls on streams, events and graphs.
#include <algorithm>
#include <thread>

#include "backoff.hpp"
#include "streams.hpp"

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

namespace {

constexpr int kLeastPriority = 1;
constexpr int kGreatestPriority = -1;

template <class Body>
hipError_t locked_call(Body body) {
  return hip_call([&] { with_streams(body); });
}

/// hipErrorNotReady is not a failure, so it does not become the last error. The caller is likely to
/// ask again at once, and the work needs a core to get done.
template <class Question>
hipError_t query(Question is_ready) {
  bool ready = true;
  const hipError_t status = hip_call([&] { ready = is_ready(); });
  if (ready) return status;
  std::this_thread::yield();
  return hipErrorNotReady;
}

template <class Word>
Word* checked_word(void* address) {
  require(address != nullptr && reinterpret_cast<std::uintptr_t>(address) % sizeof(Word) == 0);
  return static_cast<Word*>(address);
}

template <class Word>
hipError_t write_value(hipStream_t stream, void* address, Word value) {
  return hip_call([&] {
    Word* const word = checked_word<Word>(address);
    submit(stream, [=] { __atomic_store_n(word, value, __ATOMIC_RELEASE); });
  });
}

template <class Word>
hipError_t wait_value(hipStream_t stream, void* address, Word value, unsigned test, Word mask) {
  return hip_call([&] {
    require(test <= hipStreamWaitValueNor);
    const auto holds = [=, word = checked_word<Word>(address)] {
      const Word seen = __atomic_load_n(word, __ATOMIC_ACQUIRE) & mask;
      switch (test) {
        case hipStreamWaitValueGte: return seen >= value;
        case hipStreamWaitValueEq: return seen == value;
        case hipStreamWaitValueAnd: return (seen & value) != 0;
        default: return (~(seen | value) & mask) != 0;
      }
    };
    submit(stream, [holds] {
      for (Backoff backoff; !holds();) backoff.wait();
    });
  });
}

Event snapshot(hipEvent_t handle) {
  return with_streams([&](Streams& all) {
    require(!all.events[handle].captured.active(), hipErrorCapturedEvent);
    return all.events[handle];
  });
}

}  // namespace

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = kLeastPriority;
  if (greatest != nullptr) *greatest = kGreatestPriority;
  return hipSuccess;
}

hipError_t hipDeviceSynchronize() { return hip_call(synchronize_device); }
hipError_t hipDeviceReset() { return hipDeviceSynchronize(); }

hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  return locked_call([&](Streams& all) {
    require(stream != nullptr && flags <= hipStreamNonBlocking);
    *stream = all.create(flags, std::clamp(priority, kGreatestPriority, kLeastPriority));
  });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return locked_call([&](Streams& all) { all.destroy(stream); });
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return locked_call([&](Streams& all) { out(flags) = all.stream(stream).flags; });
}

hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  return locked_call([&](Streams& all) { out(priority) = all.stream(stream).priority; });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return query([&] { return is_idle(stream); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return hip_call([&] { synchronize(stream); });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return locked_call([&](Streams& all) {
    require(flags == 0);
    all.wait_for(all.events[event], all.stream(stream));
  });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
  return hip_call([&] {
    require(callback != nullptr && flags == 0);
    submit(stream, [=] { callback(stream, hipSuccess, data); });
  });
}

hipError_t hipStreamWriteValue32(hipStream_t stream, void* address, std::uint32_t value,
                                 unsigned /*flags*/) {
  return write_value(stream, address, value);
}

hipError_t hipStreamWaitValue32(hipStream_t stream, void* address, std::uint32_t value,
                                unsigned flags, std::uint32_t mask) {
  return wait_value(stream, address, value, flags, mask);
}

hipError_t hipStreamWriteValue64(hipStream_t stream, void* address, std::uint64_t value,
                                 unsigned /*flags*/) {
  return write_value(stream, address, value);
}

hipError_t hipStreamWaitValue64(hipStream_t stream, void* address, std::uint64_t value,
                                unsigned flags, std::uint64_t mask) {
  return wait_value(stream, address, value, flags, mask);
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return hip_call([&] {
    require(function != nullptr);
    submit(stream, [=] { function(data); });
  });
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return locked_call([&](Streams& all) {
    require(event != nullptr);
    *event = all.events.make();
    all.events[*event].timed = (flags & hipEventDisableTiming) == 0;
  });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return locked_call([&](Streams& all) { all.events.destroy(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return locked_call([&](Streams& all) { all.record(all.events[event], all.stream(stream)); });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return query([&] { return snapshot(event).point.reached(); });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return hip_call([&] { Queue::wait({snapshot(event).point}); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return query([&] {
    const Event from = snapshot(start);
    const Event to = snapshot(stop);
    require(from.timed && from.time && to.timed && to.time, hipErrorInvalidHandle);
    if (!from.point.reached() || !to.point.reached()) return false;
    out(milliseconds) = std::chrono::duration<float, std::milli>(*to.time - *from.time).count();
    return true;
  });
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  return locked_call([&](Streams& all) { all.begin_capture(all.stream(stream)); });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return locked_call([&](Streams& all) {
    out(graph) = nullptr;
    *graph = all.graphs.make(all.end_capture(all.stream(stream)));
  });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return locked_call([&](Streams& all) {
    const CapturePoint& captured = all.stream(stream).captured;
    out(status) = hipStreamCaptureStatusNone;
    if (!captured.active()) return;
    *status = captured.capture->invalidated ? hipStreamCaptureStatusInvalidated
                                            : hipStreamCaptureStatusActive;
  });
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  static thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
  return hip_call([&] { std::swap(out(mode), current); });
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, std::size_t* count) {
  return locked_call([&](Streams& all) {
    auto& own = all.graphs[graph].nodes;
    for (std::size_t i = 0; nodes != nullptr && i < out(count); ++i) {
      nodes[i] = i < own.size() ? reinterpret_cast<hipGraphNode_t>(&own[i]) : nullptr;
    }
    out(count) = nodes == nullptr ? own.size() : std::min(*count, own.size());
  });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* /*error_node*/, char* /*log*/,
                               std::size_t /*log_bytes*/) {
  return hipGraphInstantiateWithFlags(executable, graph);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        std::uint64_t /*flags*/) {
  return locked_call([&](Streams& all) {
    require(executable != nullptr);
    *executable = all.executables.make(all.graphs[graph]);
  });
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return locked_call(
      [&](Streams& all) { all.replay(all.executables[executable], all.stream(stream)); });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return locked_call([&](Streams& all) { all.graphs.destroy(graph); });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return locked_call([&](Streams& all) { all.executables.destroy(executable); });
}

}  // namespace anyshmem_cpu
