// HIP as the hip platform's sources find it here. It is the emulator's, but for the calls in which
// AMD's is stricter, or which a test watches.
#pragma once

#include "amd_runtime.hpp"

#define HIP_VERSION 70100000

#define hipGetDevice anyshmem::test::amd::get_device
#define hipSetDevice anyshmem::test::amd::set_device
#define hipGetDeviceProperties anyshmem::test::amd::get_properties
#define hipDeviceGetAttribute anyshmem::test::amd::get_attribute
#define hipDeviceCanAccessPeer anyshmem::test::amd::can_access_peer
#define hipStreamCreateWithPriority anyshmem::test::amd::create_stream
#define hipStreamDestroy anyshmem::test::amd::destroy_stream
#define hipExtMallocWithFlags anyshmem::test::amd::allocate
#define hipIpcGetMemHandle anyshmem::test::amd::get_ipc_handle
#define hipIpcOpenMemHandle anyshmem::test::amd::open_ipc_handle
#define hipIpcCloseMemHandle anyshmem::test::amd::close_ipc_handle
#define hipHostGetDevicePointer anyshmem::test::amd::get_device_pointer
#define hipPointerGetAttributes anyshmem::test::amd::get_pointer_attributes
#define hipModuleGetGlobal anyshmem::test::amd::get_global
#define hipMemcpyAsync anyshmem::test::amd::copy

#define ANYSHMEM_UNSAFE(call) \
  (anyshmem::test::amd::is_capture_safe() ? (call) : hipErrorStreamCaptureUnsupported)
#define hipFree(...) ANYSHMEM_UNSAFE(hipFree(__VA_ARGS__))
#define hipHostMalloc(...) ANYSHMEM_UNSAFE(hipHostMalloc(__VA_ARGS__))
#define hipHostFree(...) ANYSHMEM_UNSAFE(hipHostFree(__VA_ARGS__))
#define hipHostRegister(...) ANYSHMEM_UNSAFE(hipHostRegister(__VA_ARGS__))
#define hipHostUnregister(...) ANYSHMEM_UNSAFE(hipHostUnregister(__VA_ARGS__))
#define hipStreamQuery(...) ANYSHMEM_UNSAFE(hipStreamQuery(__VA_ARGS__))
#define hipStreamSynchronize(...) ANYSHMEM_UNSAFE(hipStreamSynchronize(__VA_ARGS__))
#define hipDeviceSynchronize() ANYSHMEM_UNSAFE(hipDeviceSynchronize())
