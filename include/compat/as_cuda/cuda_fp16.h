// CUDA's half on the cpu and hip devices. HIP took its names unchanged.
#pragma once

#include "cuda_runtime.h"
// It needs the runtime's definitions first.
#include <hip/hip_fp16.h>

#include "detail/rounding.h"

ANYSHMEM_FROM_INTEGERS(__half, half)
