#pragma once

#include <hip/hip_runtime_api.h>

#include "util/error.hpp"

namespace anyshmem::detail {

/// Throws what was tried and what the device's runtime says.
template <class... Parts>
void check_hip(hipError_t result, const Parts&... tried) {
  if (result == hipSuccess) return;
  static_cast<void>(hipGetLastError());  // Ours to report, so nobody should find it later.
  throw Error(tried..., ": ", hipGetErrorString(result));
}

}  // namespace anyshmem::detail
