// Streams, events and graphs: which work waits for which.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "hip_call.hpp"
#include "queue.hpp"

namespace anyshmem::detail::cpu {

using Points = std::vector<Queue::Point>;

/// Captured work. Each stream that took part is a branch, and branches replay concurrently.
struct Graph {
  struct Node {
    Work work;
    std::size_t branch;
    std::set<std::size_t> after;  ///< Earlier nodes.
  };
  std::vector<Node> nodes;
  std::size_t branches = 1;
};

struct Capture {
  Graph graph;
  bool invalidated = false;
  bool ended = false;
};

/// A place in a capture: past the nodes in `after`.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::set<std::size_t> after;
  std::size_t branch = 0;

  [[nodiscard]] bool active() const { return capture && !capture->ended; }
};

struct Stream {
  Stream(unsigned with_flags, int with_priority) : flags(with_flags), priority(with_priority) {}
  [[nodiscard]] bool blocking() const { return (flags & hipStreamNonBlocking) == 0; }

  unsigned flags;
  int priority;
  Queue queue;
  CapturePoint captured;
};

struct Event {
  using Time = std::chrono::steady_clock::time_point;

  bool timed = true;
  Queue::Point point;
  std::shared_ptr<Time> time;  ///< Null until recorded, and valid once `point` is reached.
  CapturePoint captured;
};

struct Executable {
  explicit Executable(const Graph& from) : graph(from), side_branches(from.branches - 1) {}

  Graph graph;
  std::deque<Queue> side_branches;
  Queue::Point last_replay;
};

/// Every member needs the lock, which with_streams() takes. None of them blocks.
class Streams {
 public:
  Stream& stream(hipStream_t handle);
  hipStream_t create(unsigned flags, int priority) { return streams_.make(flags, priority); }
  void destroy(hipStream_t handle);

  /// Queues the work, or adds it to the stream's capture.
  void submit(Stream& stream, Work work);
  void record(Event& event, Stream& stream);
  void wait_for(const Event& event, Stream& stream);

  /// What a synchronization of the stream, or of the device, waits for.
  Points pending(Stream& stream);
  Points pending();
  /// What new work on the stream would wait for.
  Points ahead(Stream& stream);

  void begin_capture(Stream& stream);
  Graph end_capture(Stream& stream);
  void replay(Executable& executable, Stream& stream);

  Handles<hipEvent_t, Event> events;
  Handles<hipGraph_t, Graph> graphs;
  Handles<hipGraphExec_t, Executable> executables;
  std::mutex mutex;

 private:
  Points implied(const Stream& stream);
  Queue::Point push(Stream& stream, Work work, Points after = {});

  /// Work that outlives its stream.
  struct Orphan {
    Queue::Point end;
    bool blocking;
  };

  Stream null_{hipStreamDefault, 0};
  Handles<hipStream_t, Stream> streams_;
  std::vector<Orphan> orphans_;
};

Streams& streams();

template <class Body>
auto with_streams(Body body) {
  const std::lock_guard lock(streams().mutex);
  return body(streams());
}

void submit(hipStream_t stream, Work work);
bool is_captured(hipStream_t stream);
bool is_idle(hipStream_t stream);
void synchronize(hipStream_t stream);
void synchronize_device();

/// Waits for all that new work on the stream would wait for, so the caller can do that work itself.
void drain(hipStream_t stream);
bool is_drained(hipStream_t stream);

}  // namespace anyshmem::detail::cpu
