#include "stream.hpp"

#include <hip/hip_runtime_api.h>

#include <chrono>
#include <thread>

#include "session.hpp"

namespace anyshmem::python {
namespace {

using namespace std::chrono_literals;

void require_success(Call call, hipError_t result) {
  if (result != hipSuccess) raise(error_type, call, hipGetErrorString(result));
}

/// Makes the job's GPU current for a while. A new thread starts on GPU 0.
class OnGpu {
 public:
  OnGpu(Call call, int gpu) {
    if (gpu < 0) return;
    int current = 0;
    require_success(call, hipGetDevice(&current));
    if (current == gpu) return;
    require_success(call, hipSetDevice(gpu));
    before_ = current;
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() {
    if (before_ >= 0) static_cast<void>(hipSetDevice(before_));
  }

 private:
  int before_ = -1;
};

/// Polls, because nothing interrupts hipStreamSynchronize.
hipError_t wait_for(hipStream_t stream) {
  constexpr auto kEagerTime = 1ms;
  constexpr auto kNap = 50us;
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    const hipError_t result = hipStreamQuery(stream);
    if (result != hipErrorNotReady) return result;
    if (std::chrono::steady_clock::now() - start < kEagerTime) {
      std::this_thread::yield();
    } else if (Unlocked::interrupted()) {
      return result;
    } else {
      std::this_thread::sleep_for(kNap);
    }
  }
}

void* handle_of(nb::handle argument, int gpu) {
  // Never released, since it outlives the interpreter. No initializer, whose guard would be held
  // while the import lets other threads in.
  static nb::handle resolve;
  if (!resolve.is_valid()) {
    resolve = nb::object(nb::module_::import_("anyshmem._streams").attr("handle_of")).release();
  }
  return detail::pointer_to<void>(nb::cast<std::uintptr_t>(resolve(argument, gpu)));
}

}  // namespace

Stream::Stream(Call call, nb::handle argument) : call_(call), gpu_(Session::current(call).gpu()) {
  is_host_ = argument.is_none() ? gpu_ < 0
                                : nb::isinstance<nb::str>(argument) &&
                                      PyUnicode_CompareWithASCIIString(argument.ptr(), "host") == 0;
  if (is_host_) return;
  handle_ = handle_of(argument, gpu_);
  Session::current(call);  // That ran Python, so another thread may have finalized.
}

void Stream::synchronize() const {
  if (is_host_) return;
  const OnGpu on_gpu(call_, gpu_);
  auto* const stream = static_cast<hipStream_t>(handle_);
  auto capture = hipStreamCaptureStatusNone;
  require_success(call_, hipStreamIsCapturing(stream, &capture));
  if (capture != hipStreamCaptureStatusNone) {
    raise(error_type, call_, "this call runs on the host, so a graph cannot capture it");
  }
  require_success(call_, run([&] { return wait_for(stream); }));
}

void synchronize_device(Call call, int gpu) {
  const OnGpu on_gpu(call, gpu);
  require_success(call, run([] { return hipDeviceSynchronize(); }));
}

}  // namespace anyshmem::python
