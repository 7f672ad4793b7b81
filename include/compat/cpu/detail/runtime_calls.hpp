// The calls of the HIP runtime that the library exports.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime_types.hpp"
#include "vector_types.hpp"

// The namespace keeps the symbols apart from those of a real HIP runtime in the same process.
inline namespace anyshmem_cpu {
#pragma GCC visibility push(default)

// Errors
hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();
const char* hipGetErrorName(hipError_t error);
const char* hipGetErrorString(hipError_t error);

// The device
hipError_t hipInit(unsigned flags);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipSetDeviceFlags(unsigned flags);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceGetName(char* name, int capacity, hipDevice_t device);
hipError_t hipDeviceGetPCIBusId(char* id, int capacity, int device);
hipError_t hipDeviceGetByPCIBusId(int* device, const char* id);
hipError_t hipDeviceGetLimit(std::size_t* value, hipLimit_t limit);
hipError_t hipDeviceSetLimit(hipLimit_t limit, std::size_t value);
hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceReset();

// Pairs of devices
hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer);
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags);
hipError_t hipDeviceDisablePeerAccess(int peer);
hipError_t hipMemcpyPeer(void* dest, int dest_device, const void* source, int source_device,
                         std::size_t bytes);
hipError_t hipMemcpyPeerAsync(void* dest, int dest_device, const void* source, int source_device,
                              std::size_t bytes, hipStream_t stream = nullptr);

// Memory
hipError_t hipMalloc(void** pointer, std::size_t bytes);
hipError_t hipMallocPitch(void** pointer, std::size_t* pitch, std::size_t width,
                          std::size_t height);
hipError_t hipMallocAsync(void** pointer, std::size_t bytes, hipStream_t stream);
hipError_t hipMallocManaged(void** pointer, std::size_t bytes, unsigned flags = hipMemAttachGlobal);
hipError_t hipExtMallocWithFlags(void** pointer, std::size_t bytes, unsigned flags);
hipError_t hipHostMalloc(void** pointer, std::size_t bytes, unsigned flags = hipHostMallocDefault);
hipError_t hipFree(void* pointer);
hipError_t hipFreeAsync(void* pointer, hipStream_t stream);
hipError_t hipHostFree(void* pointer);
hipError_t hipHostRegister(void* pointer, std::size_t bytes, unsigned flags);
hipError_t hipHostUnregister(void* pointer);
hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer);
hipError_t hipMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes);
hipError_t hipMemPrefetchAsync(const void* pointer, std::size_t bytes, int device,
                               hipStream_t stream = nullptr);

// Copies
hipError_t hipMemcpy(void* dest, const void* source, std::size_t bytes, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* dest, const void* source, std::size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemcpyWithStream(void* dest, const void* source, std::size_t bytes,
                               hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemcpy2D(void* dest, std::size_t dest_pitch, const void* source,
                       std::size_t source_pitch, std::size_t width, std::size_t height,
                       hipMemcpyKind kind);
hipError_t hipMemcpy2DAsync(void* dest, std::size_t dest_pitch, const void* source,
                            std::size_t source_pitch, std::size_t width, std::size_t height,
                            hipMemcpyKind kind, hipStream_t stream = nullptr);
hipError_t hipMemset(void* dest, int value, std::size_t bytes);
hipError_t hipMemset2D(void* dest, std::size_t pitch, int value, std::size_t width,
                       std::size_t height);
hipError_t hipMemsetAsync(void* dest, int value, std::size_t bytes, hipStream_t stream = nullptr);

// Streams
hipError_t hipStreamCreate(hipStream_t* stream);
hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags);
hipError_t hipStreamGetPriority(hipStream_t stream, int* priority);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0);
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags);
hipError_t hipStreamWriteValue32(hipStream_t stream, void* address, std::uint32_t value,
                                 unsigned flags);
hipError_t hipStreamWriteValue64(hipStream_t stream, void* address, std::uint64_t value,
                                 unsigned flags);
hipError_t hipStreamWaitValue32(hipStream_t stream, void* address, std::uint32_t value,
                                unsigned flags, std::uint32_t mask = UINT32_MAX);
hipError_t hipStreamWaitValue64(hipStream_t stream, void* address, std::uint64_t value,
                                unsigned flags, std::uint64_t mask = UINT64_MAX);
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data);

// Events
hipError_t hipEventCreate(hipEvent_t* event);
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);

// Graphs
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status);
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode);
hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, std::size_t* count);
hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* error_node = nullptr, char* log = nullptr,
                               std::size_t log_bytes = 0);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        std::uint64_t flags = 0);
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphExecDestroy(hipGraphExec_t executable);

// Kernels
hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes = 0, hipStream_t stream = nullptr);
hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                      std::size_t shared_bytes = 0, hipStream_t stream = nullptr);
hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value);
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* groups, const void* kernel,
                                                        int block_size, std::size_t shared_bytes);
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, const void* kernel,
                                             std::size_t shared_bytes = 0,
                                             int block_size_limit = 0);
#pragma GCC visibility pop

}  // namespace anyshmem_cpu
