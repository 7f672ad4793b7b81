// The types that a program needs to look for NVML with dlopen, and to do without it. NVML manages
// NVIDIA's GPUs, so there are no functions here.
#pragma once

#define NVML_API_VERSION 11

enum nvmlReturn_t : int { NVML_SUCCESS };
enum nvmlGpuP2PCapsIndex_enum : int { NVML_P2P_CAPS_INDEX_READ };
enum nvmlGpuP2PStatus_t : int { NVML_P2P_STATUS_OK };
using nvmlGpuP2PCapsIndex_t = nvmlGpuP2PCapsIndex_enum;
using nvmlDevice_t = struct nvmlDevice_st*;
