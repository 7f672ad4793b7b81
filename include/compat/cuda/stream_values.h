// Writes and waits in a stream, which CUDA has only in its driver. They are static, since each file
// chooses what the null stream means.
#pragma once

#include <cstdint>

#include "driver.h"
#include "names.h"

// The driver numbers the comparisons alike.
inline constexpr unsigned hipStreamWaitValueGte = 0, hipStreamWaitValueEq = 1,
                          hipStreamWaitValueAnd = 2, hipStreamWaitValueNor = 3;

namespace anyshmem::detail::cuda {

static inline hipStream_t for_driver(hipStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return stream != nullptr ? stream : hipStreamPerThread;
#else
  return stream != nullptr ? stream : hipStreamLegacy;
#endif
}

template <class Word>
static hipError_t write_value(const char* name, hipStream_t stream, void* address, Word value) {
  return call_driver(name, for_driver(stream), address, value, 0U);
}

/// The driver has no mask. The bitwise comparisons take it into their value, and the others cannot.
template <class Word>
static hipError_t wait_value(const char* name, hipStream_t stream, void* address, Word value,
                             unsigned comparison, Word mask) {
  if (comparison > hipStreamWaitValueNor) return hipErrorInvalidValue;
  if (comparison == hipStreamWaitValueAnd) {
    value &= mask;
  } else if (comparison == hipStreamWaitValueNor) {
    value |= ~mask;
  } else if (~mask != 0) {
    return hipErrorNotSupported;
  }
  return call_driver(name, for_driver(stream), address, value, comparison);
}

}  // namespace anyshmem::detail::cuda

static inline hipError_t hipStreamWriteValue32(hipStream_t stream, void* address,
                                               std::uint32_t value, unsigned /*flags*/) {
  return anyshmem::detail::cuda::write_value("cuStreamWriteValue32", stream, address, value);
}

static inline hipError_t hipStreamWriteValue64(hipStream_t stream, void* address,
                                               std::uint64_t value, unsigned /*flags*/) {
  return anyshmem::detail::cuda::write_value("cuStreamWriteValue64", stream, address, value);
}

static inline hipError_t hipStreamWaitValue32(hipStream_t stream, void* address,
                                              std::uint32_t value, unsigned flags,
                                              std::uint32_t mask = UINT32_MAX) {
  return anyshmem::detail::cuda::wait_value("cuStreamWaitValue32", stream, address, value, flags,
                                            mask);
}

static inline hipError_t hipStreamWaitValue64(hipStream_t stream, void* address,
                                              std::uint64_t value, unsigned flags,
                                              std::uint64_t mask = UINT64_MAX) {
  return anyshmem::detail::cuda::wait_value("cuStreamWaitValue64", stream, address, value, flags,
                                            mask);
}
