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

/// Directs this thread's calls to the job's GPU while the result lives. hipSetDevice cannot do
/// that: a new thread reports GPU 0, and going back there would open a context on it.
[[nodiscard]] inline std::shared_ptr<void> use_gpu(Call call) {
  try {
    return host::make_device_current();
  } catch (const std::exception& error) {
    raise(error_type, call, error.what());
  }
}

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
  constexpr std::chrono::milliseconds kEagerTime(1);
  constexpr std::chrono::microseconds kNap(50);
  const auto poll = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (;;) {
      const hipError_t result = query();
      if (result != hipErrorNotReady) return result;
      if (std::chrono::steady_clock::now() - start < kEagerTime) {
        std::this_thread::yield();
      } else if (Unlocked::interrupted()) {
        return result;
      } else {
        std::this_thread::sleep_for(kNap);
      }
    }
  };
  require_success(call, run(poll));
}

}  // namespace anyshmem::python
