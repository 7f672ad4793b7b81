// The names of <hip/hip_bf16.h> for versions of HIP before 5.7, which have only hip_bfloat16.
#pragma once

#include <hip/hip_runtime.h>
// It needs the runtime's definitions first.
#include <hip/hip_bfloat16.h>

// A struct, as in later versions, so that other headers can declare it ahead.
struct __hip_bfloat16 : hip_bfloat16 {
  using hip_bfloat16::hip_bfloat16;
};

#ifdef __HIP__
__host__ __device__ inline __hip_bfloat16 __float2bfloat16(float value) {
  return __hip_bfloat16(value);
}
__host__ __device__ inline float __bfloat162float(__hip_bfloat16 value) {
  return static_cast<float>(value);
}
#endif
