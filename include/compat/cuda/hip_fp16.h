// HIP took __half and its functions from CUDA unchanged.
#pragma once

#include <cuda_fp16.h>

#include "hip_runtime.h"
