// Chooses the device's <hip/hip_bfloat16.h>. On AMD GPUs that is HIP's own.
#pragma once

#if defined(ANYSHMEM_DEVICE_CUDA) || defined(__CUDACC__)
#include "../cuda/hip_bfloat16.h"
#elif defined(ANYSHMEM_DEVICE_HIP) || defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#include_next <hip/hip_bfloat16.h>
#else
#include "../cpu/hip_bfloat16.h"
#endif
