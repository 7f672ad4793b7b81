// Chooses the device's <hip/hip_cooperative_groups.h>. On AMD GPUs that is HIP's own.
#pragma once

#if defined(ANYSHMEM_DEVICE_CUDA) || defined(__CUDACC__)
#include "../cuda/hip_cooperative_groups.h"
#elif defined(ANYSHMEM_DEVICE_HIP) || defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#include_next <hip/hip_cooperative_groups.h>
#else
#include "../cpu/hip_cooperative_groups.h"
#endif
