// The driver's virtual-memory calls. They are HIP's, but take an address as an integer.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>

using CUdeviceptr = unsigned long long;
using CUmemGenericAllocationHandle = hipMemGenericAllocationHandle_t;
using CUmemAllocationProp = hipMemAllocationProp;
using CUmemAllocationHandleType = hipMemAllocationHandleType;
using CUmemLocationType = hipMemLocationType;
using CUmemAccessDesc = hipMemAccessDesc;

#define CU_MEM_ALLOCATION_TYPE_PINNED hipMemAllocationTypePinned
#define CU_MEM_LOCATION_TYPE_DEVICE hipMemLocationTypeDevice
#define CU_MEM_HANDLE_TYPE_NONE hipMemHandleTypeNone
#define CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR hipMemHandleTypePosixFileDescriptor
#define CU_MEM_ACCESS_FLAGS_PROT_READ hipMemAccessFlagsProtRead
#define CU_MEM_ACCESS_FLAGS_PROT_READWRITE hipMemAccessFlagsProtReadWrite
#define CU_MEM_ALLOC_GRANULARITY_MINIMUM hipMemAllocationGranularityMinimum
#define CU_MEM_ALLOC_GRANULARITY_RECOMMENDED hipMemAllocationGranularityRecommended

#define cuMemGetAllocationGranularity hipMemGetAllocationGranularity
#define cuMemCreate hipMemCreate
#define cuMemRelease hipMemRelease
#define cuMemRetainAllocationHandle hipMemRetainAllocationHandle
#define cuMemExportToShareableHandle hipMemExportToShareableHandle
#define cuMemImportFromShareableHandle hipMemImportFromShareableHandle

inline hipError_t cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes,
                                      std::size_t alignment, CUdeviceptr hint,
                                      unsigned long long flags) {
  if (address == nullptr) return hipErrorInvalidValue;
  void* reserved = nullptr;
  const hipError_t error =
      hipMemAddressReserve(&reserved, bytes, alignment, reinterpret_cast<void*>(hint), flags);
  // Programs pass the address of a void*, which only a copy of bytes may write.
  if (error == hipSuccess)
    __builtin_memcpy(address, static_cast<void*>(&reserved), sizeof *address);
  return error;
}

inline hipError_t cuMemAddressFree(CUdeviceptr address, std::size_t bytes) {
  return hipMemAddressFree(reinterpret_cast<void*>(address), bytes);
}

inline hipError_t cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t offset,
                           CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return hipMemMap(reinterpret_cast<void*>(address), bytes, offset, handle, flags);
}

inline hipError_t cuMemUnmap(CUdeviceptr address, std::size_t bytes) {
  return hipMemUnmap(reinterpret_cast<void*>(address), bytes);
}

inline hipError_t cuMemSetAccess(CUdeviceptr address, std::size_t bytes,
                                 const CUmemAccessDesc* grants, std::size_t count) {
  return hipMemSetAccess(reinterpret_cast<void*>(address), bytes, grants, count);
}
