// HIP's bfloat16 on CUDA. The functions have the same names in both.
#pragma once

#include <cuda_bf16.h>

#include "hip_runtime.h"

using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;
using __hip_bfloat16_raw = __nv_bfloat16_raw;
using __hip_bfloat162_raw = __nv_bfloat162_raw;

#ifdef __CUDACC__
__device__ inline __hip_bfloat162 __hdiv2(const __hip_bfloat162& a, const __hip_bfloat162& b) {
  return __h2div(a, b);
}
#endif
