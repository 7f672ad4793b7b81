// These calls tell NVIDIA's profilers when to record. No such profiler watches the other devices.
#pragma once

#include "cuda_runtime_api.h"

inline hipError_t cudaProfilerStart() { return hipSuccess; }
inline hipError_t cudaProfilerStop() { return hipSuccess; }
