// The host calls of CUDA's runtime, on the cpu and hip devices.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>

// These headers have the names of CUDA 12.0 and none of a later version.
#define CUDART_VERSION 12000
#define CUDART_CB

// On CUDA, HIP's form of each of these adds something, so the table of names lacks them.
#define cudaDeviceProp hipDeviceProp_t
#define cudaGetDeviceProperties hipGetDeviceProperties
#define cudaDeviceGetAttribute hipDeviceGetAttribute
#define cudaPointerAttributes hipPointerAttribute_t
#define cudaPointerGetAttributes hipPointerGetAttributes
#define cudaMalloc hipMalloc
#define cudaFree hipFree
#define cudaFreeHost hipHostFree
#define cudaHostAlloc hipHostMalloc
#define cudaMemPrefetchAsync hipMemPrefetchAsync
#define cudaMemcpy hipMemcpy
#define cudaMemcpy2D hipMemcpy2D
#define cudaMemcpyPeer hipMemcpyPeer
#define cudaMemcpyToSymbol hipMemcpyToSymbol
#define cudaMemcpyFromSymbol hipMemcpyFromSymbol
#define cudaMemset hipMemset
#define cudaMemset2D hipMemset2D
#define cudaLaunchCooperativeKernel hipLaunchCooperativeKernel
#define cudaOccupancyMaxPotentialBlockSize hipOccupancyMaxPotentialBlockSize
#define cudaLaunchConfig_t hipLaunchConfig_t
#define cudaLaunchAttribute hipLaunchAttribute
#define cudaLaunchAttributeCooperative hipLaunchAttributeCooperative
#define cudaLaunchAttributePriority hipLaunchAttributePriority
#define cudaLaunchKernelEx hipLaunchKernelEx
#define cudaLaunchKernelExC hipLaunchKernelExC
#define cudaError hipError_t

// These differ from their namesakes in the table, whose entries yield to them.
#define cudaMallocHost hipHostMalloc
#define cudaDriverGetVersion ::anyshmem::detail::as_cuda::get_version
#define cudaRuntimeGetVersion ::anyshmem::detail::as_cuda::get_version
#define cudaGraphInstantiate ::anyshmem::detail::as_cuda::instantiate

// The build makes this by turning ../cuda/names.h around.
#include <anyshmem/cuda_names.h>

namespace anyshmem::detail::as_cuda {

/// A program would misread the number of a version of HIP.
inline hipError_t get_version(int* version) {
  if (version == nullptr) return hipErrorInvalidValue;
  *version = CUDART_VERSION;
  return hipSuccess;
}

// CUDA 12 has both of these forms.
inline hipError_t instantiate(hipGraphExec_t* executable, hipGraph_t graph,
                              unsigned long long flags = 0) {
  return hipGraphInstantiateWithFlags(executable, graph, flags);
}
inline hipError_t instantiate(hipGraphExec_t* executable, hipGraph_t graph,
                              hipGraphNode_t* error_node, char* log, std::size_t log_bytes) {
  return hipGraphInstantiate(executable, graph, error_node, log, log_bytes);
}

}  // namespace anyshmem::detail::as_cuda
