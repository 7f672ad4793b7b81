// Chooses the device's <hip/hip_bf16.h>. On AMD GPUs that is HIP's own.
#pragma once

#if defined(ANYSHMEM_DEVICE_CUDA) || defined(__CUDACC__)
#include "../cuda/hip_bf16.h"
#elif defined(ANYSHMEM_DEVICE_HIP) || defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#if __has_include_next(<hip/hip_bf16.h>)
#include_next <hip/hip_bf16.h>
#else
#include "../amd/hip_bf16.h"
#endif
#else
#include "../cpu/hip_bf16.h"
#endif
