// HIP's virtual-memory calls, which CUDA has only in its driver.
#pragma once

#include <cstddef>

#include "../common/virtual_memory_types.h"
#include "driver.h"

#define HIP_IPC_HANDLE_SIZE CUDA_IPC_HANDLE_SIZE

/// The driver's number. The runtime has no name for it.
inline constexpr auto hipDeviceAttributeVirtualMemoryManagementSupported =
    static_cast<cudaDeviceAttr>(102);

namespace anyshmem::detail::cuda {

/// Unlike call_driver, this makes a context only if the driver asks for one. Most of these calls
/// need none, and may well come after the program has reset its GPU.
template <class... Arguments>
cudaError_t call_on_memory(const char* name, Arguments... arguments) {
  const cudaError_t error =
      call_found<int (*)(Arguments...)>(find_in_driver(name, 12000), arguments...);
  const bool needs_context =
      error == cudaErrorInitializationError || error == cudaErrorDeviceUninitialized;
  return needs_context ? call_driver(name, arguments...) : error;
}

inline cudaError_t get_driver_attribute(int* value, int attribute, int device) {
  return call_on_memory("cuDeviceGetAttribute", value, attribute, device);
}

/// CUDA has no uncached memory, and refuses the flag for network cards where the GPU has no RDMA.
inline hipMemAllocationProp for_driver(hipMemAllocationProp properties) {
  constexpr int kHasRdma = 110;
  if (properties.type == hipMemAllocationTypeUncached) properties.type = hipMemAllocationTypePinned;
  int has_rdma = 0;
  if (properties.allocFlags.gpuDirectRDMACapable != 0 &&
      get_driver_attribute(&has_rdma, kHasRdma, properties.location.id) == cudaSuccess &&
      has_rdma == 0) {
    properties.allocFlags.gpuDirectRDMACapable = 0;
  }
  return properties;
}

}  // namespace anyshmem::detail::cuda

inline hipError_t hipMemGetAllocationGranularity(std::size_t* granularity,
                                                 const hipMemAllocationProp* properties,
                                                 hipMemAllocationGranularity_flags option) {
  if (properties == nullptr) return hipErrorInvalidValue;
  const hipMemAllocationProp adapted = anyshmem::detail::cuda::for_driver(*properties);
  return anyshmem::detail::cuda::call_on_memory("cuMemGetAllocationGranularity", granularity,
                                                &adapted, option);
}

inline hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, std::size_t bytes,
                               const hipMemAllocationProp* properties, unsigned long long flags) {
  if (properties == nullptr) return hipErrorInvalidValue;
  const hipMemAllocationProp adapted = anyshmem::detail::cuda::for_driver(*properties);
  return anyshmem::detail::cuda::call_on_memory("cuMemCreate", handle, bytes, &adapted, flags);
}

inline hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  return anyshmem::detail::cuda::call_on_memory("cuMemRelease", handle);
}

inline hipError_t hipMemRetainAllocationHandle(hipMemGenericAllocationHandle_t* handle,
                                               void* pointer) {
  return anyshmem::detail::cuda::call_on_memory("cuMemRetainAllocationHandle", handle, pointer);
}

inline hipError_t hipMemGetAllocationPropertiesFromHandle(hipMemAllocationProp* properties,
                                                          hipMemGenericAllocationHandle_t handle) {
  return anyshmem::detail::cuda::call_on_memory("cuMemGetAllocationPropertiesFromHandle",
                                                properties, handle);
}

inline hipError_t hipMemExportToShareableHandle(void* shareable,
                                                hipMemGenericAllocationHandle_t handle,
                                                hipMemAllocationHandleType type,
                                                unsigned long long flags) {
  return anyshmem::detail::cuda::call_on_memory("cuMemExportToShareableHandle", shareable, handle,
                                                type, flags);
}

inline hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t* handle,
                                                  void* shareable,
                                                  hipMemAllocationHandleType type) {
  return anyshmem::detail::cuda::call_on_memory("cuMemImportFromShareableHandle", handle, shareable,
                                                type);
}

inline hipError_t hipMemAddressReserve(void** pointer, std::size_t bytes, std::size_t alignment,
                                       void* hint, unsigned long long flags) {
  return anyshmem::detail::cuda::call_on_memory("cuMemAddressReserve", pointer, bytes, alignment,
                                                hint, flags);
}

inline hipError_t hipMemAddressFree(void* pointer, std::size_t bytes) {
  return anyshmem::detail::cuda::call_on_memory("cuMemAddressFree", pointer, bytes);
}

inline hipError_t hipMemMap(void* pointer, std::size_t bytes, std::size_t offset,
                            hipMemGenericAllocationHandle_t handle, unsigned long long flags) {
  return anyshmem::detail::cuda::call_on_memory("cuMemMap", pointer, bytes, offset, handle, flags);
}

inline hipError_t hipMemUnmap(void* pointer, std::size_t bytes) {
  return anyshmem::detail::cuda::call_on_memory("cuMemUnmap", pointer, bytes);
}

/// Programs for AMD name the host beside the GPU. CUDA cannot let the host into a GPU's memory, so
/// its refusal is passed over, unless no GPU is named.
inline hipError_t hipMemSetAccess(void* pointer, std::size_t bytes, const hipMemAccessDesc* grants,
                                  std::size_t count) {
  if (grants == nullptr || count == 0) return hipErrorInvalidValue;
  hipError_t for_host = hipSuccess;
  bool names_gpu = false;
  for (const hipMemAccessDesc* grant = grants; grant != grants + count; ++grant) {
    const hipError_t error = anyshmem::detail::cuda::call_on_memory("cuMemSetAccess", pointer,
                                                                    bytes, grant, std::size_t{1});
    if (grant->location.type == hipMemLocationTypeHost) {
      for_host = error;
      continue;
    }
    if (error != hipSuccess) return error;
    names_gpu = true;
  }
  return names_gpu ? hipSuccess : for_host;
}

inline hipError_t hipMemGetAccess(unsigned long long* flags, const hipMemLocation* location,
                                  void* pointer) {
  return anyshmem::detail::cuda::call_on_memory("cuMemGetAccess", flags, location, pointer);
}

inline hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, std::size_t* bytes,
                                        hipDeviceptr_t pointer) {
  return anyshmem::detail::cuda::call_driver("cuMemGetAddressRange", base, bytes, pointer);
}
