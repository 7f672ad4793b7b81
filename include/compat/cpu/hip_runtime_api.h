// The host calls of the HIP runtime on the cpu device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "detail/launch.hpp"
#include "detail/qualifiers.hpp"
#include "detail/runtime_types.hpp"
#include "detail/symbol.hpp"
#include "detail/vector_types.hpp"

// NOLINTBEGIN(readability-identifier-naming)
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
hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer);
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags);
hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceReset();

// Memory
hipError_t hipMalloc(void** pointer, std::size_t bytes);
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

// The same calls for typed pointers and kernels.
template <class T>
hipError_t hipMalloc(T** pointer, std::size_t bytes) {
  return hipMalloc(static_cast<void**>(static_cast<void*>(pointer)), bytes);
}
template <class T>
hipError_t hipMallocAsync(T** pointer, std::size_t bytes, hipStream_t stream) {
  return hipMallocAsync(static_cast<void**>(static_cast<void*>(pointer)), bytes, stream);
}
template <class T>
hipError_t hipMallocManaged(T** pointer, std::size_t bytes, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged(static_cast<void**>(static_cast<void*>(pointer)), bytes, flags);
}
template <class T>
hipError_t hipHostMalloc(T** pointer, std::size_t bytes, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc(static_cast<void**>(static_cast<void*>(pointer)), bytes, flags);
}
template <class T>
hipError_t hipHostAlloc(T** pointer, std::size_t bytes, unsigned flags = hipHostAllocDefault) {
  return hipHostMalloc(pointer, bytes, flags);
}
template <class T>
hipError_t hipMallocHost(T** pointer, std::size_t bytes) {
  return hipHostMalloc(pointer, bytes);
}
inline hipError_t hipFreeHost(void* pointer) { return hipHostFree(pointer); }

template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  return hipLaunchKernel(anyshmem::detail::cpu::address_of(kernel), grid, block, arguments,
                         shared_bytes, stream);
}
template <class... Parameters>
hipError_t hipLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                                      void** arguments, std::size_t shared_bytes = 0,
                                      hipStream_t stream = nullptr) {
  return hipLaunchCooperativeKernel(anyshmem::detail::cpu::address_of(kernel), grid, block,
                                    arguments, shared_bytes, stream);
}
template <class... Parameters>
hipError_t hipFuncSetAttribute(void (*kernel)(Parameters...), hipFuncAttribute attribute,
                               int value) {
  return hipFuncSetAttribute(anyshmem::detail::cpu::address_of(kernel), attribute, value);
}
template <class... Parameters>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* groups, void (*kernel)(Parameters...),
                                                        int block_size, std::size_t shared_bytes) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(
      groups, anyshmem::detail::cpu::address_of(kernel), block_size, shared_bytes);
}
template <class... Parameters>
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size,
                                             void (*kernel)(Parameters...),
                                             std::size_t shared_bytes = 0,
                                             int block_size_limit = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid_size, block_size,
                                           anyshmem::detail::cpu::address_of(kernel), shared_bytes,
                                           block_size_limit);
}

// A __device__ variable is an ordinary one here. Its symbol is the variable, or its address.
template <class Symbol>
hipError_t hipGetSymbolSize(std::size_t* bytes, Symbol&& symbol) {
  *bytes = anyshmem::detail::cpu::locate(std::forward<Symbol>(symbol)).bytes;
  return hipSuccess;
}
template <class Symbol>
hipError_t hipGetSymbolAddress(void** address, Symbol&& symbol) {
  *address = anyshmem::detail::cpu::locate(std::forward<Symbol>(symbol)).address;
  return hipSuccess;
}
template <class Symbol>
hipError_t hipMemcpyToSymbol(Symbol&& symbol, const void* source, std::size_t bytes,
                             std::size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice) {
  const auto variable = anyshmem::detail::cpu::locate(std::forward<Symbol>(symbol));
  return hipMemcpy(variable.part(offset, bytes), source, bytes, kind);
}
template <class Symbol>
hipError_t hipMemcpyFromSymbol(void* dest, Symbol&& symbol, std::size_t bytes,
                               std::size_t offset = 0, hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  const auto variable = anyshmem::detail::cpu::locate(std::forward<Symbol>(symbol));
  return hipMemcpy(dest, variable.part(offset, bytes), bytes, kind);
}
template <class Symbol>
hipError_t hipMemcpyToSymbolAsync(Symbol&& symbol, const void* source, std::size_t bytes,
                                  std::size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream = nullptr) {
  const auto variable = anyshmem::detail::cpu::locate(std::forward<Symbol>(symbol));
  return hipMemcpyAsync(variable.part(offset, bytes), source, bytes, kind, stream);
}
template <class Symbol>
hipError_t hipMemcpyFromSymbolAsync(void* dest, Symbol&& symbol, std::size_t bytes,
                                    std::size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream = nullptr) {
  const auto variable = anyshmem::detail::cpu::locate(std::forward<Symbol>(symbol));
  return hipMemcpyAsync(dest, variable.part(offset, bytes), bytes, kind, stream);
}

}  // namespace anyshmem_cpu

// NOLINTEND(readability-identifier-naming)
