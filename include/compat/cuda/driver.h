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

/// The driver's function as that version of CUDA declared it. Null if there is no driver, or if it
/// is too old.
inline void* find_in_driver(const char* name, [[maybe_unused]] unsigned version) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t error = cudaGetDriverEntryPointByVersion(name, &function, version, 0, nullptr);
#else  // Enough for a program, since the module calls are the same in all of CUDA 12.
  const cudaError_t error = cudaGetDriverEntryPoint(name, &function, 0, nullptr);
#endif
  if (error == cudaSuccess) return function;
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

/// The driver and the runtime number their errors alike.
template <class Function, class... Arguments>
cudaError_t call_found(void* function, Arguments... arguments) {
  if (function == nullptr) return cudaErrorCallRequiresNewerDriver;
  return static_cast<cudaError_t>(reinterpret_cast<Function>(function)(arguments...));
}

/// Calls a function of CUDA 12.0 that needs a context. The arguments must have the types of its
/// parameters.
template <class... Arguments>
cudaError_t call_driver(const char* name, Arguments... arguments) {
  constexpr unsigned kVersion = 12000;
  void* context = nullptr;
  if (call_found<int (*)(void**)>(find_in_driver("cuCtxGetCurrent", kVersion), &context) !=
          cudaSuccess ||
      context == nullptr) {
    // Freeing nothing has the runtime make a context, or say why it cannot.
    if (const cudaError_t error = cudaFree(nullptr)) return error;
  }
  return call_found<int (*)(Arguments...)>(find_in_driver(name, kVersion), arguments...);
}

}  // namespace anyshmem::detail::cuda

inline hipError_t hipModuleLoad(hipModule_t* module, const char* file) {
  return anyshmem::detail::cuda::call_driver("cuModuleLoad", module, file);
}

inline hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return anyshmem::detail::cuda::call_driver("cuModuleLoadData", module, image);
}

inline hipError_t hipModuleUnload(hipModule_t module) {
  return anyshmem::detail::cuda::call_driver("cuModuleUnload", module);
}

inline hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module,
                                       const char* name) {
  return anyshmem::detail::cuda::call_driver("cuModuleGetFunction", function, module, name);
}

inline hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, std::size_t* bytes,
                                     hipModule_t module, const char* name) {
  return anyshmem::detail::cuda::call_driver("cuModuleGetGlobal", address, bytes, module, name);
}

inline hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                        void** arguments, void** extra) {
  return anyshmem::detail::cuda::call_driver("cuLaunchKernel", function, grid_x, grid_y, grid_z,
                                             block_x, block_y, block_z, shared_bytes, stream,
                                             arguments, extra);
}
