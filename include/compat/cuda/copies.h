// The copies and fills that return only when the device has the data. CUDA's own may return sooner.
// A program that goes on to a barrier would then race with its peers, since the library waits for
// no stream. They are static, since each file chooses what the null stream means.
#pragma once

#include <cstddef>

#include "names.h"

namespace anyshmem::detail::cuda {

/// Waits for what a call has left in the null stream. A copy to the host leaves nothing.
static inline cudaError_t complete(cudaError_t error, cudaMemcpyKind kind = cudaMemcpyDefault) {
  if (error != cudaSuccess || kind == cudaMemcpyDeviceToHost) return error;
  return cudaStreamSynchronize(nullptr);
}

}  // namespace anyshmem::detail::cuda

static inline hipError_t hipMemcpy(void* dest, const void* source, std::size_t bytes,
                                   hipMemcpyKind kind) {
  return anyshmem::detail::cuda::complete(cudaMemcpy(dest, source, bytes, kind), kind);
}

static inline hipError_t hipMemcpy2D(void* dest, std::size_t dest_pitch, const void* source,
                                     std::size_t source_pitch, std::size_t width,
                                     std::size_t height, hipMemcpyKind kind) {
  return anyshmem::detail::cuda::complete(
      cudaMemcpy2D(dest, dest_pitch, source, source_pitch, width, height, kind), kind);
}

static inline hipError_t hipMemcpyPeer(void* dest, int dest_device, const void* source,
                                       int source_device, std::size_t bytes) {
  return anyshmem::detail::cuda::complete(
      cudaMemcpyPeer(dest, dest_device, source, source_device, bytes));
}

template <class Symbol>
static hipError_t hipMemcpyToSymbol(const Symbol& symbol, const void* source, std::size_t bytes,
                                    std::size_t offset = 0,
                                    hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return anyshmem::detail::cuda::complete(cudaMemcpyToSymbol(symbol, source, bytes, offset, kind));
}

template <class Symbol>
static hipError_t hipMemcpyFromSymbol(void* dest, const Symbol& symbol, std::size_t bytes,
                                      std::size_t offset = 0,
                                      hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return anyshmem::detail::cuda::complete(cudaMemcpyFromSymbol(dest, symbol, bytes, offset, kind),
                                          kind);
}

static inline hipError_t hipMemcpyWithStream(void* dest, const void* source, std::size_t bytes,
                                             hipMemcpyKind kind, hipStream_t stream) {
  if (const hipError_t error = cudaMemcpyAsync(dest, source, bytes, kind, stream)) return error;
  return cudaStreamSynchronize(stream);
}

static inline hipError_t hipMemset(void* dest, int value, std::size_t bytes) {
  return anyshmem::detail::cuda::complete(cudaMemset(dest, value, bytes));
}

static inline hipError_t hipMemset2D(void* dest, std::size_t pitch, int value, std::size_t width,
                                     std::size_t height) {
  return anyshmem::detail::cuda::complete(cudaMemset2D(dest, pitch, value, width, height));
}

#include "../common/directed_copies.h"
