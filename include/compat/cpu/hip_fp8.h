// The 8-bit floating-point types on the cpu device.
#pragma once

#include "hip_bf16.h"
#include "hip_fp16.h"
// It needs the device's 16-bit types first.
#include "../common/fp8.h"
