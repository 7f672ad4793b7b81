// An NVIDIA GPU's windows are all in virtual memory.
#include <cstddef>

#include "backend/cuda/driver.hpp"
#include "backend/gpu/virtual_window.hpp"

namespace anyshmem::detail::vendor {

// The headers that give HIP's names to CUDA pass these to the driver without including its own.
static_assert(sizeof(hipMemGenericAllocationHandle_t) == sizeof(CUmemGenericAllocationHandle) &&
              sizeof(hipMemAllocationProp) == sizeof(CUmemAllocationProp) &&
              offsetof(hipMemAllocationProp, location) == offsetof(CUmemAllocationProp, location) &&
              offsetof(hipMemAllocationProp, allocFlags) ==
                  offsetof(CUmemAllocationProp, allocFlags) &&
              sizeof(hipMemAccessDesc) == sizeof(CUmemAccessDesc));
static_assert(int{hipMemAllocationTypePinned} == CU_MEM_ALLOCATION_TYPE_PINNED &&
              int{hipMemHandleTypePosixFileDescriptor} ==
                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
              int{hipMemLocationTypeDevice} == CU_MEM_LOCATION_TYPE_DEVICE &&
              int{hipMemLocationTypeHost} == CU_MEM_LOCATION_TYPE_HOST &&
              int{hipMemAccessFlagsProtReadWrite} == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
              int{hipDeviceAttributeVirtualMemoryManagementSupported} ==
                  CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);

std::unique_ptr<Window> make_window(const Context& context, const DeviceFacts& facts, Node& node,
                                    std::uint64_t key, std::uint64_t bytes, bool shared) {
  return std::make_unique<VirtualWindow>(context, node, key, bytes, shared, facts.rdma.is_capable);
}

ProgramAllocation find_allocation(void* address, int device) {
  return allocation_at(address, device);
}

}  // namespace anyshmem::detail::vendor
