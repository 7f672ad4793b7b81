// The device that this PE uses, and streams on it.
#pragma once

#include "support/memory.hpp"

namespace anyshmem::test {

inline int current_device() {
  int device = 0;
  check(hipGetDevice(&device));
  return device;
}

inline int device_attribute(hipDeviceAttribute_t attribute) {
  int value = 0;
  check(hipDeviceGetAttribute(&value, attribute, current_device()));
  return value;
}

inline int wave_size() { return device_attribute(hipDeviceAttributeWarpSize); }

/// A stream that the null stream does not wait for, so the host can copy while its kernels wait.
class Stream {
 public:
  Stream() { check(hipStreamCreateWithFlags(&stream_, hipStreamNonBlocking)); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { static_cast<void>(hipStreamDestroy(stream_)); }

  [[nodiscard]] hipStream_t get() const { return stream_; }
  void synchronize() const { check(hipStreamSynchronize(stream_)); }

 private:
  hipStream_t stream_ = nullptr;
};

/// What `enqueue` puts on the stream, captured for replay.
class Graph {
 public:
  template <typename Enqueue>
  Graph(hipStream_t stream, Enqueue enqueue) : stream_(stream) {
    hipGraph_t graph = nullptr;
    check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    enqueue();
    check(hipStreamEndCapture(stream, &graph));
    const auto owner = owning(graph, hipGraphDestroy);
    check(hipGraphInstantiate(&replay_, graph, nullptr, nullptr, 0));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { static_cast<void>(hipGraphExecDestroy(replay_)); }

  void launch() const { check(hipGraphLaunch(replay_, stream_)); }

 private:
  hipStream_t stream_;
  hipGraphExec_t replay_ = nullptr;
};

}  // namespace anyshmem::test
