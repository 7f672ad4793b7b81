#pragma once

#include "backend/gpu/vendor.hpp"

namespace anyshmem::detail {

/// A stream of the library's, which waits for none of the program's and goes ahead of them. A copy
/// refers to the same stream.
class Stream {
 public:
  explicit Stream(const vendor::Context& context) : context_(context) {
    const vendor::Context::Scope scope(context_);
    int least = 0;
    int greatest = 0;
    check_hip(hipDeviceGetStreamPriorityRange(&least, &greatest), "cannot read stream priorities");
    // A HIP stream with a CU mask would have a hardware queue to itself. But it is blocking, so it
    // would wait for a kernel on the null stream, which may be waiting for it.
    hipStream_t stream = nullptr;
    check_hip(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest),
              "cannot make a stream");
    stream_ = context.own(stream, [](hipStream_t owned) { return hipStreamDestroy(owned); });
  }

  [[nodiscard]] hipStream_t get() const {
    context_.require_no_reset();
    return stream_.get();
  }
  [[nodiscard]] const vendor::Context& context() const { return context_; }

  void copy(void* to, const void* from, std::size_t bytes) {
    const vendor::Context::Scope scope(context_);
    check_hip(vendor::copy(to, from, bytes, get()), "cannot copy ", bytes, " bytes from ", from,
              " to ", to);
  }

  bool store_without_kernel(std::span<const MailboxOp> stores) {
    const vendor::Context::Scope scope(context_);
    return vendor::store_without_kernel(stores, get());
  }

  /// Throws if the GPU has failed. Never waits.
  void check_health() {
    const vendor::Context::Scope scope(context_);
    const hipError_t status = hipStreamQuery(get());
    if (status != hipErrorNotReady) check_hip(status, "the GPU has failed");
  }

  void synchronize() {
    const vendor::Context::Scope scope(context_);
    check_hip(hipStreamSynchronize(get()), "the GPU has failed");
  }

 private:
  const vendor::Context& context_;
  std::shared_ptr<std::remove_pointer_t<hipStream_t>> stream_;
};

}  // namespace anyshmem::detail
