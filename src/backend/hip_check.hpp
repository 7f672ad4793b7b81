#pragma once

#include <hip/hip_runtime_api.h>

#include "util/error.hpp"

namespace anyshmem::detail {

/// Clears a failed call's error, which the program would otherwise find with hipGetLastError.
inline bool succeeded(hipError_t result) {
  if (result != hipSuccess) static_cast<void>(hipGetLastError());
  return result == hipSuccess;
}

/// Throws what was tried and what the device's runtime says.
template <class... Parts>
void check_hip(hipError_t result, const Parts&... tried) {
  if (!succeeded(result)) throw Error(tried..., ": ", hipGetErrorString(result));
}

}  // namespace anyshmem::detail
