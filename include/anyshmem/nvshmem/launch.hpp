// The calls that take the types of CUDA's runtime and driver: launches, and modules.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <anyshmem/detail/typed/launch.hpp>
#include <anyshmem/nvshmem/names.hpp>

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
#if !defined(HIP_VERSION_MAJOR) || HIP_VERSION_MAJOR >= 7
#define ANYSHMEM_NV_HAS_LAUNCH_CONFIG
struct nvshmemx_collective_launch_attr_t {
  cudaLaunchConfig_t cuda_config;
};
#endif

namespace anyshmem::detail::nvshmem {

inline int launch_status(int result) {
  return result == 0 ? NVSHMEMX_SUCCESS : NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED;
}

#if defined(ANYSHMEM_NV_HAS_LAUNCH_CONFIG)
/// Keeps the program's attributes, such as the size of a cluster.
static inline int launch_with(Call call, const nvshmemx_collective_launch_attr_t* attr,
                              const void* kernel, void** arguments) {
  constexpr unsigned kMost = 31;
  if (attr == nullptr) return host::refuse(call, "attr is null");
  cudaLaunchConfig_t config = attr->cuda_config;
  if (config.numAttrs > kMost || (config.numAttrs != 0 && config.attrs == nullptr)) {
    return host::refuse(call, "the list of attributes is null, or has more than 31");
  }
  cudaLaunchAttribute attributes[kMost + 1] = {};
  attributes[0].id = cudaLaunchAttributeCooperative;
  attributes[0].val.cooperative = 1;
  unsigned count = 1;
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    if (config.attrs[i].id != cudaLaunchAttributeCooperative) attributes[count++] = config.attrs[i];
  }
  config.attrs = attributes;
  config.numAttrs = count;
  return launch_status(host::launch_resident(
      call, kernel, config.gridDim, config.blockDim, config.dynamicSmemBytes, [&](dim3 grid) {
        // This form knows the PE's share of a GPU, so it decides whenever it can.
        if (count == 1) {
          return hipLaunchCooperativeKernel(kernel, grid, config.blockDim, arguments,
                                            config.dynamicSmemBytes, config.stream);
        }
        config.gridDim = grid;
        return cudaLaunchKernelExC(&config, kernel, arguments);
      }));
}
#endif

inline int prepare_library(Call call, [[maybe_unused]] CUlibrary library) {
#if defined(__CUDACC__) || defined(ANYSHMEM_DEVICE_CUDA)
  if (host::own_multiprocessors(call) == 0) return 1;  // It binds the GPU, if init has not.
  CUmodule module = nullptr;
  const cudaError_t error = cuda::call_driver("cuLibraryGetModule", &module, library);
  return error == cudaSuccess ? host::prepare_module(call, module)
                              : host::refuse(call, cudaGetErrorString(error));
#else
  host::refuse(call, "only CUDA has such libraries; load a module instead");
  return NVSHMEMX_ERROR_NOT_SUPPORTED;
#endif
}

}  // namespace anyshmem::detail::nvshmem

// clang-format off
namespace anyshmem::nvshmem_names {

ANYSHMEM_NV_CALL(static inline int, nvshmemx_collective_launch,
    (const void* kernel, dim3 grid, dim3 block, void** args, std::size_t shared, hipStream_t stream),
    detail::nvshmem::launch_status(detail::host::launch_collectively(call, kernel, grid, block, args, shared, stream)))
ANYSHMEM_NV_CALL(static inline int, nvshmemx_collective_launch_query_gridsize,
    (const void* kernel, dim3 block, void** /*args*/, std::size_t shared, int* gridsize),
    detail::host::largest_grid(call, kernel, block, shared, gridsize))
#if defined(ANYSHMEM_NV_HAS_LAUNCH_CONFIG)
ANYSHMEM_NV_CALL(static inline int, nvshmemx_collective_launch_attr,
    (const nvshmemx_collective_launch_attr_t* attr, const void* kernel, void** args),
    detail::nvshmem::launch_with(call, attr, kernel, args))
#endif

ANYSHMEM_NV_CALL(inline int, nvshmemx_cumodule_init, (CUmodule module), detail::host::prepare_module(call, module))
ANYSHMEM_NV_CALL(inline int, nvshmemx_culibrary_init, (CUlibrary library), detail::nvshmem::prepare_library(call, library))
// The library keeps no list of modules.
extern "C" inline int nvshmemx_cumodule_finalize(CUmodule /*module*/) { return 0; }
extern "C" inline int nvshmemx_culibrary_finalize(CUlibrary /*library*/) { return 0; }

}  // namespace anyshmem::nvshmem_names
// clang-format on
// NOLINTEND(readability-identifier-naming)
