#include "streams.hpp"

#include <algorithm>

#include "immortal.hpp"
#include "util/per_thread.hpp"

namespace anyshmem::detail::cpu {
namespace {

bool reached(const Points& points) { return std::ranges::all_of(points, &Queue::Point::reached); }

/// A call that cannot be captured fails, and also invalidates the capture.
void refuse_if_captured(const Stream& stream, hipError_t code) {
  if (!stream.captured.active()) return;
  stream.captured.capture->invalidated = true;
  throw Refusal{code};
}

/// The calling thread's hipStreamPerThread.
struct OwnStream {
  ~OwnStream() {
    if (handle == nullptr) return;
    hip_call([&] { with_streams([&](Streams& all) { all.destroy(handle); }); });
  }
  hipStream_t handle = nullptr;
};

bool all_joined(const Graph& graph, std::set<std::size_t> reached) {
  for (std::size_t node = graph.nodes.size(); node-- > 0;) {
    if (!reached.contains(node)) return false;
    reached.insert(graph.nodes[node].after.begin(), graph.nodes[node].after.end());
  }
  return true;
}

}  // namespace

Stream& Streams::stream(hipStream_t handle) {
  if (handle == nullptr || handle == hipStreamLegacy) return null_;
  if (handle != hipStreamPerThread) return streams_[handle];
  hipStream_t& own = per_thread<OwnStream>().handle;
  if (own == nullptr) own = create(hipStreamDefault, 0);
  return streams_[own];
}

void Streams::destroy(hipStream_t handle) {
  const Stream& destroyed = streams_[handle];
  if (destroyed.captured.active() && destroyed.captured.branch == 0)
    destroyed.captured.capture->ended = true;
  orphans_.push_back({destroyed.queue.end(), destroyed.blocking()});
  std::erase_if(orphans_, [](const Orphan& orphan) { return orphan.end.reached(); });
  streams_.destroy(handle);
}

/// The null stream and the blocking streams each wait for the other's earlier work.
Points Streams::implied(const Stream& stream) {
  Points points;
  if (&stream == &null_) {
    for (const auto& [handle, other] : streams_) {
      if (!other->blocking()) continue;
      refuse_if_captured(*other, hipErrorStreamCaptureImplicit);
      points.push_back(other->queue.end());
    }
    for (const Orphan& orphan : orphans_) {
      if (orphan.blocking) points.push_back(orphan.end);
    }
  } else if (stream.blocking()) {
    points.push_back(null_.queue.end());
  }
  std::erase_if(points, [](const Queue::Point& point) { return point.reached(); });
  return points;
}

Queue::Point Streams::push(Stream& stream, Work work, Points after) {
  std::ranges::move(implied(stream), std::back_inserter(after));
  return stream.queue.push(std::move(work), std::move(after));
}

void Streams::submit(Stream& stream, Work work) {
  CapturePoint& captured = stream.captured;
  if (!captured.active()) {
    push(stream, std::move(work));
    return;
  }
  require(!captured.capture->invalidated, hipErrorStreamCaptureInvalidated);
  auto& nodes = captured.capture->graph.nodes;
  nodes.push_back({std::move(work), captured.branch, std::move(captured.after)});
  captured.after = {nodes.size() - 1};
}

void Streams::record(Event& event, Stream& stream) {
  event.captured = stream.captured.active() ? stream.captured : CapturePoint();
  if (event.captured.active()) return;
  auto time = std::make_shared<Event::Time>();
  event.point = push(stream, [time] { *time = std::chrono::steady_clock::now(); });
  event.time = std::move(time);
}

void Streams::wait_for(const Event& event, Stream& stream) {
  if (!event.captured.active()) {
    if (event.time) refuse_if_captured(stream, hipErrorStreamCaptureIsolation);
    if (!event.point.reached()) push(stream, nullptr, {event.point});
    return;
  }
  require(&stream != &null_, hipErrorStreamCaptureImplicit);
  const auto& capture = event.captured.capture;
  if (!stream.captured.active()) stream.captured = {capture, {}, capture->graph.branches++};
  if (stream.captured.capture != capture) refuse_if_captured(stream, hipErrorStreamCaptureMerge);
  stream.captured.after.insert(event.captured.after.begin(), event.captured.after.end());
}

Points Streams::ahead(Stream& stream) {
  refuse_if_captured(stream, hipErrorStreamCaptureUnsupported);
  Points points = implied(stream);
  points.push_back(stream.queue.end());
  return points;
}

Points Streams::pending(Stream& stream) {
  Points points = ahead(stream);
  return &stream == &null_ ? points : Points{points.back()};
}

Points Streams::pending() {
  Points points{null_.queue.end()};
  for (const auto& [handle, stream] : streams_) points.push_back(stream->queue.end());
  for (const Orphan& orphan : orphans_) points.push_back(orphan.end);
  return points;
}

void Streams::begin_capture(Stream& stream) {
  require(&stream != &null_, hipErrorStreamCaptureUnsupported);
  require(!stream.captured.active(), hipErrorIllegalState);
  stream.captured = {std::make_shared<Capture>(), {}, 0};
}

Graph Streams::end_capture(Stream& stream) {
  require(stream.captured.active(), hipErrorIllegalState);
  require(stream.captured.branch == 0, hipErrorStreamCaptureUnmatched);
  const CapturePoint end = std::exchange(stream.captured, {});
  end.capture->ended = true;
  require(!end.capture->invalidated, hipErrorStreamCaptureInvalidated);
  require(all_joined(end.capture->graph, end.after), hipErrorStreamCaptureUnjoined);
  return std::move(end.capture->graph);
}

void Streams::replay(Executable& executable, Stream& stream) {
  refuse_if_captured(stream, hipErrorStreamCaptureUnsupported);
  const Queue::Point start = push(stream, nullptr, {executable.last_replay});
  Points done;
  for (const Graph::Node& node : executable.graph.nodes) {
    Points after{start};
    for (const std::size_t earlier : node.after) after.push_back(done[earlier]);
    Queue& queue = node.branch == 0 ? stream.queue : executable.side_branches[node.branch - 1];
    done.push_back(queue.push(node.work, std::move(after)));
  }
  executable.last_replay = stream.queue.push(nullptr, std::move(done));
}

Streams& streams() { return immortal<Streams>(); }

void submit(hipStream_t stream, Work work) {
  with_streams([&](Streams& all) { all.submit(all.stream(stream), std::move(work)); });
}

bool is_captured(hipStream_t stream) {
  return with_streams([&](Streams& all) { return all.stream(stream).captured.active(); });
}

bool is_idle(hipStream_t stream) {
  return reached(with_streams([&](Streams& all) { return all.pending(all.stream(stream)); }));
}

void synchronize(hipStream_t stream) {
  Queue::wait(with_streams([&](Streams& all) { return all.pending(all.stream(stream)); }));
}

void synchronize_device() {
  Queue::wait(with_streams([](Streams& all) { return all.pending(); }));
}

void drain(hipStream_t stream) {
  Queue::wait(with_streams([&](Streams& all) { return all.ahead(all.stream(stream)); }));
}

bool is_drained(hipStream_t stream) {
  return reached(with_streams([&](Streams& all) { return all.ahead(all.stream(stream)); }));
}

}  // namespace anyshmem::detail::cpu
