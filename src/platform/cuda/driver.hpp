// The CUDA driver's functions, found through the runtime so that nothing links to the driver.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include "platform/hip_check.hpp"

namespace anyshmem::detail::vendor {

/// Null if the driver is too old to have it.
inline void* find_in_driver(const char* name, unsigned version) {
  void* function = nullptr;
  if (cudaGetDriverEntryPointByVersion(name, &function, version, 0, nullptr) == cudaSuccess) {
    return function;
  }
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

/// The driver and the runtime number their errors alike.
template <class Function, class... Arguments>
hipError_t call_found(void* function, Arguments... arguments) {
  if (function == nullptr) return cudaErrorCallRequiresNewerDriver;
  return hipError_t(reinterpret_cast<Function>(function)(arguments...));
}

}  // namespace anyshmem::detail::vendor

/// Calls the function as that version of CUDA declared it. Each use looks it up once.
#define ANYSHMEM_DRIVER(name, version, ...)                           \
  call_found<PFN_##name##_v##version>(                                \
      [] {                                                            \
        static void* const function = find_in_driver(#name, version); \
        return function;                                              \
      }(),                                                            \
      __VA_ARGS__)
