// Owning types for what a program takes from HIP and from its job. A `Job` spells the few host
// calls that they need in one dialect, as resources.hpp does in rocSHMEM's.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "options.hpp"

#define HIP_CHECK(call) ::example::check((call), #call)

namespace example {

inline void check(hipError_t result, const char* call) {
  if (result != hipSuccess) fail(std::string(call) + ": " + hipGetErrorString(result));
}

/// Where PEs share a GPU, `multiProcessorCount` is this PE's share.
inline hipDeviceProp_t device_properties() {
  int device = 0;
  hipDeviceProp_t properties{};
  HIP_CHECK(hipGetDevice(&device));
  HIP_CHECK(hipGetDeviceProperties(&properties, device));
  return properties;
}

/// An array on the symmetric heap. All PEs make and destroy it together.
template <class Job, class T>
class SymmetricIn {
 public:
  explicit SymmetricIn(std::size_t size)
      : data_(static_cast<T*>(Job::allocate(size * sizeof(T)))), size_(size) {
    if (!data_) fail("no room for " + std::to_string(size * sizeof(T)) + " symmetric bytes");
  }

  [[nodiscard]] T* get() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

  // These three have finished on return, so a barrier may announce their effect.
  void set_bytes(int value) {
    HIP_CHECK(hipMemset(get(), value, size_ * sizeof(T)));
    HIP_CHECK(hipDeviceSynchronize());
  }
  void upload(const std::vector<T>& values, std::size_t offset = 0) {
    HIP_CHECK(
        hipMemcpy(get() + offset, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
    HIP_CHECK(hipDeviceSynchronize());
  }
  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size_);
    HIP_CHECK(hipMemcpy(values.data(), get(), size_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  struct Free {
    void operator()(T* data) const { Job::free(data); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_;
};

/// Combines one number from each PE's host thread. Calls are collective.
template <class Job>
class ConsensusIn {
 public:
  double max(double mine) {
    source_.upload({mine});
    Job::barrier();
    if (Job::max(dest_.get(), source_.get()) != 0) {
      fail("the PEs could not reduce a number");
    }
    return dest_.download().front();
  }
  double min(double mine) { return -max(-mine); }
  bool all(bool mine) { return min(mine ? 1 : 0) > 0; }

 private:
  SymmetricIn<Job, double> source_{1};
  SymmetricIn<Job, double> dest_{1};
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

/// A stream that can time and record the work put on it.
template <class Job>
class StreamIn {
 public:
  [[nodiscard]] hipStream_t get() const { return stream_.get(); }

  void synchronize() const {
    HIP_CHECK(hipGetLastError());
    HIP_CHECK(hipStreamSynchronize(get()));
  }

  /// The seconds that the work of `enqueue` takes here, when all PEs start it together.
  template <class Enqueue>
  double time(const Enqueue& enqueue) const {
    Job::barrier(get());
    HIP_CHECK(hipEventRecord(start_.get(), get()));
    enqueue();
    HIP_CHECK(hipEventRecord(stop_.get(), get()));
    synchronize();
    float milliseconds = 0;
    HIP_CHECK(hipEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
    return milliseconds * 1e-3;
  }

  template <class Enqueue>
  Owned<hipGraphExec_t> capture(const Enqueue& enqueue) const {
    HIP_CHECK(hipStreamBeginCapture(get(), hipStreamCaptureModeThreadLocal));
    enqueue();
    hipGraph_t captured = nullptr;
    HIP_CHECK(hipStreamEndCapture(get(), &captured));
    const Owned<hipGraph_t> graph(captured, [](hipGraph_t g) { HIP_CHECK(hipGraphDestroy(g)); });
    hipGraphExec_t executable = nullptr;
    HIP_CHECK(hipGraphInstantiate(&executable, graph.get(), nullptr, nullptr, 0));
    return {executable, [](hipGraphExec_t g) { HIP_CHECK(hipGraphExecDestroy(g)); }};
  }

 private:
  static Owned<hipStream_t> make_stream() {
    hipStream_t stream = nullptr;
    HIP_CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return {stream, [](hipStream_t s) { HIP_CHECK(hipStreamDestroy(s)); }};
  }
  static Owned<hipEvent_t> make_event() {
    hipEvent_t event = nullptr;
    HIP_CHECK(hipEventCreate(&event));
    return {event, [](hipEvent_t e) { HIP_CHECK(hipEventDestroy(e)); }};
  }

  Owned<hipStream_t> stream_ = make_stream();
  Owned<hipEvent_t> start_ = make_event();
  Owned<hipEvent_t> stop_ = make_event();
};

}  // namespace example
