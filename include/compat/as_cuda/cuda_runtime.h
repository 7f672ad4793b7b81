// CUDA's kernel language and runtime, on the cpu and hip devices.
#pragma once

#include <hip/hip_runtime.h>

// CUDA's header brings these in, and programs count on that.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <utility>

#include "cuda_runtime_api.h"

#ifndef __grid_constant__
#define __grid_constant__
#endif

#ifdef __HIP__
#include "detail/amd_kernels.h"
#endif
