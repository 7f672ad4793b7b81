// The module's own calls to the GPU's runtime.
#pragma once

#include <hip/hip_runtime_api.h>

#include <chrono>
#include <thread>

#include "errors.hpp"

namespace anyshmem::python {

inline void require_success(Call call, hipError_t result) {
  if (result != hipSuccess) raise(error_type, call, hipGetErrorString(result));
}

struct Lease {
  Lease() = default;
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { anyshmem_end_lease(handle); }
  anyshmem_lease handle = 0;
};

/// Directs this thread's calls to the job's GPU for as long as it lives.
struct GpuScope : Lease {
  explicit GpuScope(Call call) {
    if (anyshmem_lease_gpu(call, &handle) != ANYSHMEM_OK) check();
  }
};

/// The default stream counts as capturing while a stream that it waits for is.
inline bool is_capturing(Call call, hipStream_t stream) {
  auto capture = hipStreamCaptureStatusNone;
  const hipError_t result = hipStreamIsCapturing(stream, &capture);
  if (result == hipErrorStreamCaptureImplicit) {
    static_cast<void>(hipGetLastError());
    return true;
  }
  require_success(call, result);
  return capture != hipStreamCaptureStatusNone;
}

/// Polls a stream or an event without the GIL, because nothing interrupts HIP's own waits.
template <class Query>
void wait_for(Call call, Query query) {
  constexpr std::chrono::milliseconds kSpinTime(1);
  constexpr std::chrono::microseconds kSleepTime(50);
  const auto poll = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (;;) {
      const hipError_t result = query();
      if (result != hipErrorNotReady) return result;
      if (std::chrono::steady_clock::now() - start < kSpinTime) {
        std::this_thread::yield();
      } else if (GilRelease::interrupted()) {
        return result;
      } else {
        std::this_thread::sleep_for(kSleepTime);
      }
    }
  };
  require_success(call, run(poll));
}

}  // namespace anyshmem::python
