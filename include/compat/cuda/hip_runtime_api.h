// The host calls of HIP's runtime, on CUDA. A plain C++ compiler can read this header too.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "copies.h"
#include "driver.h"
#include "names.h"
#include "share.h"

#ifndef __HIP_PLATFORM_NVIDIA__
#define __HIP_PLATFORM_NVIDIA__
#endif

/// CUDA numbers its attributes from 1, so this one cannot be mistaken for any of them.
inline constexpr auto hipDeviceAttributeWallClockRate = static_cast<cudaDeviceAttr>(0);

inline constexpr unsigned hipDeviceMallocDefault = 0;
inline constexpr unsigned hipDeviceMallocFinegrained = 1;
inline constexpr unsigned hipDeviceMallocUncached = 3;

/// CUDA's properties, and those of HIP's that CUDA lacks.
struct hipDeviceProp_t : cudaDeviceProp {
  char gcnArchName[256];
#if CUDART_VERSION >= 13000
  int clockRate;
  int memoryClockRate;
#endif
};

inline hipError_t hipInit(unsigned /*flags*/) {
  int devices = 0;
  return cudaGetDeviceCount(&devices);
}

inline hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  if (attribute == hipDeviceAttributeWallClockRate) {
    *value = 1000000;  // In kHz.
    return hipSuccess;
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
  for (const hipError_t error :
       {cudaDeviceGetAttribute(&properties->clockRate, cudaDevAttrClockRate, device),
        cudaDeviceGetAttribute(&properties->memoryClockRate, cudaDevAttrMemoryClockRate, device),
        hipDeviceGetAttribute(&properties->multiProcessorCount,
                              hipDeviceAttributeMultiprocessorCount, device)}) {
    if (error != hipSuccess) return error;
  }
  return hipSuccess;
}

template <class T>
hipError_t hipHostMalloc(T** pointer, std::size_t bytes, unsigned flags = hipHostMallocDefault) {
  return cudaHostAlloc(reinterpret_cast<void**>(pointer), bytes, flags);
}

/// An NVIDIA GPU has one kind of memory, whose coherence depends on the scope of each access.
inline hipError_t hipExtMallocWithFlags(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return cudaMalloc(pointer, bytes);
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
