// The host calls of the HIP runtime on the cpu device, with their forms for typed pointers, kernels
// and variables.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "detail/launch.hpp"
#include "detail/modules.hpp"
#include "detail/qualifiers.hpp"
#include "detail/runtime_calls.hpp"
#include "detail/shared_memory.hpp"
#include "detail/symbol.hpp"

namespace anyshmem::detail::cpu {

template <class T>
void** untyped(T** pointer) {
  return reinterpret_cast<void**>(const_cast<std::remove_cv_t<T>**>(pointer));
}

}  // namespace anyshmem::detail::cpu

inline namespace anyshmem_cpu {

template <class T>
hipError_t hipMalloc(T** pointer, std::size_t bytes) {
  return hipMalloc(anyshmem::detail::cpu::untyped(pointer), bytes);
}
template <class T>
hipError_t hipMallocAsync(T** pointer, std::size_t bytes, hipStream_t stream) {
  return hipMallocAsync(anyshmem::detail::cpu::untyped(pointer), bytes, stream);
}
template <class T>
hipError_t hipMallocManaged(T** pointer, std::size_t bytes, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged(anyshmem::detail::cpu::untyped(pointer), bytes, flags);
}
template <class T>
hipError_t hipHostMalloc(T** pointer, std::size_t bytes, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc(anyshmem::detail::cpu::untyped(pointer), bytes, flags);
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

#include "../common/directed_copies.h"
#include "../common/launch_config.h"
