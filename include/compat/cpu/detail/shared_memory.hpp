// HIP's calls that map memory at chosen addresses, and share it with other processes.
#pragma once

#include <cstddef>

#include "../../common/virtual_memory_types.h"
#include "runtime_types.hpp"

#define HIP_IPC_HANDLE_SIZE 64
struct hipIpcMemHandle_t {
  char reserved[HIP_IPC_HANDLE_SIZE];
};
inline constexpr unsigned hipIpcMemLazyEnablePeerAccess = 1;

inline namespace anyshmem_cpu {
#pragma GCC visibility push(default)

// Virtual memory
hipError_t hipMemGetAllocationGranularity(std::size_t* granularity,
                                          const hipMemAllocationProp* properties,
                                          hipMemAllocationGranularity_flags option);
hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, std::size_t bytes,
                        const hipMemAllocationProp* properties, unsigned long long flags);
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle);
hipError_t hipMemRetainAllocationHandle(hipMemGenericAllocationHandle_t* handle, void* pointer);
hipError_t hipMemGetAllocationPropertiesFromHandle(hipMemAllocationProp* properties,
                                                   hipMemGenericAllocationHandle_t handle);
hipError_t hipMemExportToShareableHandle(void* shareable, hipMemGenericAllocationHandle_t handle,
                                         hipMemAllocationHandleType type, unsigned long long flags);
hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t* handle, void* shareable,
                                           hipMemAllocationHandleType type);
hipError_t hipMemAddressReserve(void** pointer, std::size_t bytes, std::size_t alignment,
                                void* hint, unsigned long long flags);
hipError_t hipMemAddressFree(void* pointer, std::size_t bytes);
hipError_t hipMemMap(void* pointer, std::size_t bytes, std::size_t offset,
                     hipMemGenericAllocationHandle_t handle, unsigned long long flags);
hipError_t hipMemUnmap(void* pointer, std::size_t bytes);
hipError_t hipMemSetAccess(void* pointer, std::size_t bytes, const hipMemAccessDesc* grants,
                           std::size_t count);
hipError_t hipMemGetAccess(unsigned long long* flags, const hipMemLocation* location,
                           void* pointer);
hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, std::size_t* bytes, hipDeviceptr_t pointer);

// Memory of hipMalloc in other processes
hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* pointer);
hipError_t hipIpcOpenMemHandle(void** pointer, hipIpcMemHandle_t handle, unsigned flags);
hipError_t hipIpcCloseMemHandle(void* pointer);

#pragma GCC visibility pop
}  // namespace anyshmem_cpu
