// CUDA's cooperative groups on the cpu and hip devices. HIP took the namespace unchanged.
#pragma once

#include "cuda_runtime.h"
// It needs the runtime's definitions first.
#include <hip/hip_cooperative_groups.h>
