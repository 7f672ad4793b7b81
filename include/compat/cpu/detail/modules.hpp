// HIP's calls on code objects. None holds code for the cpu device, so loading one fails as it does
// on a GPU that it was not built for. A program that only may load one still builds.
#pragma once

#include <cstddef>

#include "runtime_types.hpp"

using hipModule_t = struct ihipModule_t*;
using hipFunction_t = struct ihipModuleSymbol_t*;

inline namespace anyshmem_cpu {
#pragma GCC visibility push(default)

hipError_t hipModuleLoad(hipModule_t* module, const char* file);
hipError_t hipModuleLoadData(hipModule_t* module, const void* image);
hipError_t hipModuleUnload(hipModule_t module);
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name);
hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, std::size_t* bytes, hipModule_t module,
                              const char* name);
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** extra);

#pragma GCC visibility pop
}  // namespace anyshmem_cpu
