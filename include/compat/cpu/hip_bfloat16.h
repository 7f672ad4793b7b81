// HIP's older bfloat16 type on the cpu device.
#pragma once

#include "hip_runtime.h"
// It needs the device's keywords first.
#include "../common/bfloat16.h"
