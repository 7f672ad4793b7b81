// Memory that the program has made with hipMemCreate and hipMemMap.
#pragma once

#include <vector>

#include "backend/hip_check.hpp"
#include "backend/window.hpp"

namespace anyshmem::detail {

/// Releasing a handle fails only if the GPU is already lost.
struct ReleaseAllocation {
  void operator()(hipMemGenericAllocationHandle_t handle) const {
    succeeded(hipMemRelease(handle));
  }
};
using AllocationHandle =
    std::unique_ptr<std::remove_pointer_t<hipMemGenericAllocationHandle_t>, ReleaseAllocation>;

inline AllocationHandle retain_allocation(void* address) {
  hipMemGenericAllocationHandle_t handle = nullptr;
  check_hip(hipMemRetainAllocationHandle(&handle, address), address,
            " is not memory of hipMemCreate");
  return AllocationHandle(handle);
}

inline Descriptor export_allocation(const AllocationHandle& handle) {
  int fd = -1;
  check_hip(
      hipMemExportToShareableHandle(&fd, handle.get(), hipMemHandleTypePosixFileDescriptor, 0),
      "cannot share GPU memory");
  return Descriptor(fd);
}

/// The allocation that starts at `address`. Throws unless it can serve as memory of `gpu`'s heap.
inline ProgramAllocation allocation_at(void* address, int gpu) {
  // This comes first, since HIP may crash when it is asked for the handle of other memory.
  const hipMemLocation location{hipMemLocationTypeDevice, gpu};
  unsigned long long access = 0;
  check_hip(hipMemGetAccess(&access, &location, address), address,
            " is not memory of hipMemCreate");
  const AllocationHandle handle = retain_allocation(address);
  hipMemAllocationProp properties{};
  check_hip(hipMemGetAllocationPropertiesFromHandle(&properties, handle.get()),
            "cannot tell what kind of memory ", address, " is");
  if (properties.location.type != location.type || properties.location.id != gpu) {
    throw Error(address, " is not in the memory of this PE's GPU, which is GPU ", gpu);
  }
  if (access != hipMemAccessFlagsProtReadWrite) {
    throw Error("hipMemSetAccess has not let GPU ", gpu, " read and write ", address);
  }
  if ((properties.requestedHandleTypes & hipMemHandleTypePosixFileDescriptor) == 0) {
    throw Error(address, " was not created with hipMemHandleTypePosixFileDescriptor");
  }
  hipDeviceptr_t start = nullptr;
  std::size_t bytes = 0;
  check_hip(hipMemGetAddressRange(&start, &bytes, address), "cannot measure the memory at ",
            address);
  if (start != address) throw Error(address, " is not the start of its allocation, ", start);
  return {address, bytes, export_allocation(handle)};
}

}  // namespace anyshmem::detail
