// HIP took __half and its functions from CUDA unchanged.
#pragma once

#include <cuda_fp16.h>

#include "hip_runtime.h"

#ifdef __CUDACC__
__device__ inline __half2 __hdiv2(const __half2& a, const __half2& b) { return __h2div(a, b); }
#endif
