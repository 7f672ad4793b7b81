// CUDA's bfloat16 on the cpu and hip devices. The functions have the same names in HIP.
#pragma once

#include "cuda_runtime.h"
// It needs the runtime's definitions first.
#include <hip/hip_bf16.h>

#include "detail/rounding.h"

// They are macros, since programs declare `struct __nv_bfloat16` ahead, and an old HIP has no pair.
#define __nv_bfloat16 __hip_bfloat16
#define __nv_bfloat162 __hip_bfloat162
#define __nv_bfloat16_raw __hip_bfloat16_raw
#define __nv_bfloat162_raw __hip_bfloat162_raw
#define nv_bfloat16 __hip_bfloat16
#define nv_bfloat162 __hip_bfloat162

ANYSHMEM_FROM_INTEGERS(__hip_bfloat16, bfloat16)
