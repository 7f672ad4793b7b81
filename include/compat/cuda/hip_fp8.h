// HIP's 8-bit floating-point types on CUDA. CUDA's own lack the FNUZ formats, and treat infinities
// and NaNs differently.
#pragma once

#include "hip_bf16.h"
#include "hip_fp16.h"
// It needs the device's 16-bit types first.
#include "../common/fp8.h"
