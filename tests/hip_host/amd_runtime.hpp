// What AMD's runtime has beyond the emulator's.
#pragma once

#include <compat/cpu/hip_runtime_api.h>

#include <cstdint>

enum hipDeviceP2PAttr { hipDevP2PAttrNativeAtomicSupported };

hipError_t hipSetValidDevices(int* devices, int count);
hipError_t hipDevicePrimaryCtxGetState(hipDevice_t device, unsigned* flags, int* active);
hipError_t hipDeviceGetP2PAttribute(int* value, hipDeviceP2PAttr attribute, int device, int peer);
hipError_t hipExtGetLinkTypeAndHopCount(int device, int peer, std::uint32_t* type,
                                        std::uint32_t* hops);

namespace anyshmem::test::amd {

/// HIP refuses some calls during any thread's capture, unless the caller's mode is relaxed. This
/// refuses them as though there always were one.
bool is_capture_safe();

/// The emulator has no modules, so a test passes the address of a State in place of one.
inline hipError_t get_global(hipDeviceptr_t* address, std::size_t* /*bytes*/, hipModule_t module,
                             const char* /*name*/) {
  *address = module;
  return hipSuccess;
}

hipError_t get_device(int* device);
hipError_t set_device(int device);
hipError_t get_properties(hipDeviceProp_t* properties, int device);
hipError_t get_attribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t can_access_peer(int* can_access, int device, int peer);
hipError_t create_stream(hipStream_t* stream, unsigned flags, int priority);
hipError_t destroy_stream(hipStream_t stream);
hipError_t allocate(void** pointer, std::size_t bytes, unsigned flags);
hipError_t get_ipc_handle(hipIpcMemHandle_t* handle, void* pointer);
hipError_t open_ipc_handle(void** pointer, hipIpcMemHandle_t opaque, unsigned flags);
hipError_t close_ipc_handle(void* pointer);
hipError_t get_device_pointer(void** device_pointer, void* host_pointer, unsigned flags);
hipError_t get_pointer_attributes(hipPointerAttribute_t* attributes, const void* pointer);
hipError_t copy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind,
                hipStream_t stream);

}  // namespace anyshmem::test::amd
