// HIP took the namespace cooperative_groups from CUDA unchanged.
#pragma once

#include <cooperative_groups.h>

#include "hip_runtime.h"
