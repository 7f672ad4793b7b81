// The calls of CUDA's driver for devices, modules and virtual memory, on the cpu and hip devices.
#pragma once

#include <cstddef>

#include "cuda_runtime_api.h"
#include "detail/virtual_memory.h"

#define CUDA_VERSION CUDART_VERSION

using CUresult = hipError_t;
using CUdevice = int;
using CUdevice_attribute = hipDeviceAttribute_t;
using CUstream = hipStream_t;
using CUevent = hipEvent_t;
using CUmodule = hipModule_t;
using CUfunction = hipFunction_t;
using CUlibrary = struct CUlib_st*;

#define CUDA_SUCCESS hipSuccess
#define CUDA_ERROR_INVALID_VALUE hipErrorInvalidValue
#define CUDA_ERROR_OUT_OF_MEMORY hipErrorOutOfMemory
#define CUDA_ERROR_INVALID_DEVICE hipErrorInvalidDevice
#define CUDA_ERROR_NO_BINARY_FOR_GPU hipErrorNoBinaryForGpu
#define CUDA_ERROR_NOT_SUPPORTED hipErrorNotSupported
#define CU_DEVICE_ATTRIBUTE_CLOCK_RATE hipDeviceAttributeClockRate
#define CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT hipDeviceAttributeMultiprocessorCount
#define CU_DEVICE_ATTRIBUTE_WARP_SIZE hipDeviceAttributeWarpSize

#define cuInit hipInit
#define cuDriverGetVersion cudaDriverGetVersion
#define cuDeviceGetCount hipGetDeviceCount
#define cuDeviceGetName hipDeviceGetName
#define cuDeviceGetAttribute hipDeviceGetAttribute
#define cuStreamSynchronize hipStreamSynchronize
#define cuModuleLoad hipModuleLoad
#define cuModuleLoadData hipModuleLoadData
#define cuModuleUnload hipModuleUnload
#define cuModuleGetFunction hipModuleGetFunction
#define cuLaunchKernel hipModuleLaunchKernel

inline CUresult cuGetErrorName(CUresult error, const char** name) {
  if (name == nullptr) return hipErrorInvalidValue;
  *name = hipGetErrorName(error);
  return hipSuccess;
}

inline CUresult cuGetErrorString(CUresult error, const char** text) {
  if (text == nullptr) return hipErrorInvalidValue;
  *text = hipGetErrorString(error);
  return hipSuccess;
}

inline CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  if (device == nullptr) return hipErrorInvalidValue;
  int devices = 0;
  if (const hipError_t error = hipGetDeviceCount(&devices)) return error;
  if (ordinal < 0 || ordinal >= devices) return hipErrorInvalidDevice;
  *device = ordinal;
  return hipSuccess;
}

inline CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  if (bytes == nullptr) return hipErrorInvalidValue;
  hipDeviceProp_t properties{};
  const hipError_t error = hipGetDeviceProperties(&properties, device);
  if (error == hipSuccess) *bytes = properties.totalGlobalMem;
  return error;
}

#if defined(HIP_VERSION) && HIP_VERSION >= 50600000
#define cuLaunchCooperativeKernel hipModuleLaunchCooperativeKernel
#else
/// The cpu device loads no module, and an old HIP has no such launch.
inline CUresult cuLaunchCooperativeKernel(CUfunction, unsigned, unsigned, unsigned, unsigned,
                                          unsigned, unsigned, unsigned, CUstream, void**) {
  return hipErrorNotSupported;
}
#endif
