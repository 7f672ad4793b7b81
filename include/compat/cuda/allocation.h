// HIP's allocations, on CUDA.
#pragma once

#include <cstddef>

#include "names.h"

// The host can dereference the memory of AMD's GPUs, and programs count on that. Of CUDA's memory,
// only the managed kind allows it.
#ifdef ANYSHMEM_MANAGED_MALLOC
template <class T>
hipError_t hipMalloc(T** pointer, std::size_t bytes) {
  return bytes == 0 ? cudaMalloc(pointer, 0) : cudaMallocManaged(pointer, bytes);
}
#else
#define hipMalloc cudaMalloc
#endif

inline constexpr unsigned hipDeviceMallocDefault = 0;
inline constexpr unsigned hipDeviceMallocFinegrained = 1;
inline constexpr unsigned hipDeviceMallocUncached = 3;

/// An NVIDIA GPU has one kind of memory, whose coherence depends on the scope of each access.
static inline hipError_t hipExtMallocWithFlags(void** pointer, std::size_t bytes,
                                               unsigned /*flags*/) {
  return hipMalloc(pointer, bytes);
}

template <class T>
hipError_t hipHostMalloc(T** pointer, std::size_t bytes, unsigned flags = hipHostMallocDefault) {
  return cudaHostAlloc(reinterpret_cast<void**>(pointer), bytes, flags);
}

template <class T>
hipError_t hipHostAlloc(T** pointer, std::size_t bytes, unsigned flags = hipHostAllocDefault) {
  return hipHostMalloc(pointer, bytes, flags);
}

/// On AMD GPUs each of these three frees the host's memory and the GPU's alike.
inline hipError_t hipFree(void* pointer) {
  cudaPointerAttributes attributes{};
  const bool is_host = pointer != nullptr &&
                       cudaPointerGetAttributes(&attributes, pointer) == cudaSuccess &&
                       attributes.type == cudaMemoryTypeHost;
  return is_host ? cudaFreeHost(pointer) : cudaFree(pointer);
}
inline hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }
inline hipError_t hipFreeHost(void* pointer) { return hipFree(pointer); }
