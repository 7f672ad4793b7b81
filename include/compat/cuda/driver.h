// HIP's module calls, which CUDA has only in its driver. The driver's functions are looked up
// through the runtime, so a program needs no -lcuda and starts on a machine with no driver.
#pragma once

#include <cstddef>

#include "names.h"

using hipModule_t = struct CUmod_st*;
using hipFunction_t = struct CUfunc_st*;
using hipDeviceptr_t = void*;

#define HIP_LAUNCH_PARAM_END nullptr
#define HIP_LAUNCH_PARAM_BUFFER_POINTER reinterpret_cast<void*>(1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE reinterpret_cast<void*>(2)

namespace anyshmem::detail::cuda {

/// Calls the driver's function as CUDA 12.0 declared it. The arguments must have the types of its
/// parameters. The driver and the runtime number their errors alike.
template <class... Arguments>
cudaError_t call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t error = cudaGetDriverEntryPointByVersion(name, &function, 12000, 0, nullptr);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &function, 0, nullptr);
#endif
  if (error != cudaSuccess) return error;
  if (function == nullptr) return cudaErrorSymbolNotFound;
  return static_cast<cudaError_t>(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...));
}

/// The same, for a function that needs a context. Freeing nothing has the runtime make one.
template <class... Arguments>
cudaError_t call_driver_in_context(const char* name, Arguments... arguments) {
  struct CUctx_st* context = nullptr;
  if (call_driver("cuCtxGetCurrent", &context) != cudaSuccess || context == nullptr) {
    if (const cudaError_t error = cudaFree(nullptr)) return error;
  }
  return call_driver(name, arguments...);
}

}  // namespace anyshmem::detail::cuda

inline hipError_t hipModuleLoad(hipModule_t* module, const char* file) {
  return anyshmem::detail::cuda::call_driver_in_context("cuModuleLoad", module, file);
}

inline hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return anyshmem::detail::cuda::call_driver_in_context("cuModuleLoadData", module, image);
}

inline hipError_t hipModuleUnload(hipModule_t module) {
  return anyshmem::detail::cuda::call_driver_in_context("cuModuleUnload", module);
}

inline hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module,
                                       const char* name) {
  return anyshmem::detail::cuda::call_driver_in_context("cuModuleGetFunction", function, module,
                                                        name);
}

inline hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, std::size_t* bytes,
                                     hipModule_t module, const char* name) {
  return anyshmem::detail::cuda::call_driver_in_context("cuModuleGetGlobal", address, bytes, module,
                                                        name);
}

inline hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                        void** arguments, void** extra) {
  return anyshmem::detail::cuda::call_driver_in_context("cuLaunchKernel", function, grid_x, grid_y,
                                                        grid_z, block_x, block_y, block_z,
                                                        shared_bytes, stream, arguments, extra);
}
