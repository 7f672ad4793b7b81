// The host calls of HIP's runtime, on CUDA. A plain C++ compiler can read this header too.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <type_traits>

#include "allocation.h"
#include "copies.h"
#include "driver.h"
#include "names.h"
#include "share.h"
#include "stream_values.h"
#include "virtual_memory.h"

#ifndef __HIP_PLATFORM_NVIDIA__
#define __HIP_PLATFORM_NVIDIA__
#endif

using hipDevice_t = int;

// CUDA numbers its attributes from 1, and has retired the other two numbers.
inline constexpr auto hipDeviceAttributeWallClockRate = static_cast<cudaDeviceAttr>(0);
inline constexpr auto hipDeviceAttributeFineGrainSupport = cudaDevAttrReserved92;
inline constexpr auto hipDeviceAttributeHdpMemFlushCntl = cudaDevAttrReserved93;

/// CUDA's properties, and those of HIP's that CUDA lacks.
struct hipDeviceProp_t : cudaDeviceProp {
  char gcnArchName[256];
  std::size_t maxSharedMemoryPerMultiProcessor;
#if CUDART_VERSION >= 13000
  int clockRate;
  int memoryClockRate;
#endif
};

struct hipPointerAttribute_t : cudaPointerAttributes {
  int isManaged;
};

inline hipError_t hipInit(unsigned /*flags*/) {
  int devices = 0;
  return cudaGetDeviceCount(&devices);
}

/// It is never inlined, or the compiler would warn of an int that has no room for an address.
[[gnu::noinline]] inline hipError_t hipDeviceGetAttribute(int* value,
                                                          hipDeviceAttribute_t attribute,
                                                          int device) {
  if (attribute == hipDeviceAttributeWallClockRate) {
    *value = 1000000;  // In kHz.
    return hipSuccess;
  }
  if (attribute == hipDeviceAttributeFineGrainSupport) {
    return cudaDeviceGetAttribute(value, cudaDevAttrUnifiedAddressing, device);
  }
  if (attribute == hipDeviceAttributeHdpMemFlushCntl) {
    // This one is the address of a register, which only AMD's GPUs have.
    const hipError_t error = cudaDeviceGetAttribute(value, cudaDevAttrWarpSize, device);
    if (error == hipSuccess) __builtin_memset(value, 0, sizeof(void*));
    return error;
  }
  if (attribute == hipDeviceAttributeVirtualMemoryManagementSupported) {
    return anyshmem::detail::cuda::get_driver_attribute(value, attribute, device);
  }
  const hipError_t error = cudaDeviceGetAttribute(value, attribute, device);
  if (error == hipSuccess && attribute == hipDeviceAttributeMultiprocessorCount) {
    anyshmem::detail::cuda::limit_to_share(device, value);
  }
  return error;
}

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  if (const hipError_t error = cudaGetDeviceProperties(properties, device)) return error;
  std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "sm_%d%d",
                properties->major, properties->minor);
  properties->maxSharedMemoryPerMultiProcessor = properties->sharedMemPerMultiprocessor;
  for (const hipError_t error :
       {cudaDeviceGetAttribute(&properties->clockRate, cudaDevAttrClockRate, device),
        cudaDeviceGetAttribute(&properties->memoryClockRate, cudaDevAttrMemoryClockRate, device),
        hipDeviceGetAttribute(&properties->multiProcessorCount,
                              hipDeviceAttributeMultiprocessorCount, device)}) {
    if (error != hipSuccess) return error;
  }
  return hipSuccess;
}

inline hipError_t hipDeviceGetName(char* name, int capacity, hipDevice_t device) {
  if (name == nullptr || capacity <= 0) return hipErrorInvalidValue;
  cudaDeviceProp properties;
  if (const hipError_t error = cudaGetDeviceProperties(&properties, device)) return error;
  for (int i = 0; i < capacity; ++i) {
    name[i] = i + 1 < capacity ? properties.name[i] : '\0';
    if (name[i] == '\0') break;
  }
  return hipSuccess;
}

/// It also takes CUDA's own struct.
template <class Attributes>
hipError_t hipPointerGetAttributes(Attributes* attributes, const void* pointer) {
  const hipError_t error = cudaPointerGetAttributes(attributes, pointer);
  if constexpr (std::is_same_v<Attributes, hipPointerAttribute_t>) {
    if (error == hipSuccess) attributes->isManaged = attributes->type == hipMemoryTypeManaged;
  }
  return error;
}

static inline hipError_t hipMemPrefetchAsync(const void* pointer, std::size_t bytes, int device,
                                             hipStream_t stream = nullptr) {
#if CUDART_VERSION >= 13000
  cudaMemLocation location = {};
  location.type = device == hipCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  location.id = device;
  return cudaMemPrefetchAsync(pointer, bytes, location, 0, stream);
#else
  return cudaMemPrefetchAsync(pointer, bytes, device, stream);
#endif
}

#ifdef __CUDACC__
template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, Kernel kernel,
                                             std::size_t shared_bytes = 0, int block_limit = 0) {
  int device = 0;
  int multiprocessors = 0;
  int each = 0;
  hipError_t error =
      cudaOccupancyMaxPotentialBlockSize(grid, block, kernel, shared_bytes, block_limit);
  if (error == hipSuccess) error = cudaGetDevice(&device);
  if (error == hipSuccess) {
    error = hipDeviceGetAttribute(&multiprocessors, hipDeviceAttributeMultiprocessorCount, device);
  }
  if (error == hipSuccess) {
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, *block, shared_bytes);
  }
  if (error == hipSuccess) *grid = each * multiprocessors;
  return error;
}
#endif

#include "../common/launch_config.h"
