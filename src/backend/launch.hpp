// How the library's own kernels are launched, on each device.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <anyshmem/detail/base/side.hpp>

#include "backend/hip_check.hpp"
#include "backend/service_kernels.hpp"

#if !defined(__CUDACC__) && !defined(__HIP__)
#include "diag/call_site.hpp"
#endif

// These kernels use at most a quarter of a multiprocessor's registers, to fit beside the program's.
#define ANYSHMEM_KERNEL __global__ __launch_bounds__(kThreads, 4) void

namespace anyshmem::detail::kernels {

struct Shape {
  unsigned groups;
  unsigned threads;
  /// The kernel begins with await_predecessor(), so it may start while that one is still ending.
  bool starts_early = false;
};

inline constexpr Shape kOneGroup{1, kThreads};

#if defined(__CUDACC__)

__device__ inline void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/// Lets a kernel that starts early take its place, once every work-group has called this.
__device__ inline void let_successor_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <class... Parameters>
hipError_t launch_kernel(void (*kernel)(Parameters...), Shape shape, void** arguments,
                         hipStream_t stream) {
  const auto* function = reinterpret_cast<const void*>(kernel);
  static const bool kCanAwait = [&] {
    cudaFuncAttributes built{};
    return cudaFuncGetAttributes(&built, function) == cudaSuccess && built.ptxVersion >= 90;
  }();
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(shape.groups),
                                  dim3(shape.threads),
                                  0,
                                  stream,
                                  &early,
                                  shape.starts_early && kCanAwait ? 1U : 0U};
  return cudaLaunchKernelExC(&config, function, arguments);
}

#else

__device__ inline void await_predecessor() {}
__device__ inline void let_successor_start() {}

#if !defined(__HIP__)
/// Records the launch's stack, so that the kernel's reports can name the program's line.
template <class... Parameters>
__global__ void launched_from(CallSite::Frames frames, void (*kernel)(Parameters...),
                              Parameters... arguments) {
  CallSite::note_launch(frames);
  kernel(arguments...);
}
#endif

template <class... Parameters>
hipError_t launch_kernel(void (*kernel)(Parameters...), Shape shape, void** arguments,
                         hipStream_t stream) {
#if defined(__HIP__)
  return hipLaunchKernel(reinterpret_cast<const void*>(kernel), shape.groups, shape.threads,
                         arguments, 0, stream);
#else
  // More fibers would add no speed, so one thread runs. Chaos mode runs two waves, to find races.
  const unsigned threads = std::min(shape.threads, state().chaos ? 64U : 1U);
  CallSite::Frames frames = CallSite::Frames::here();
  std::array<void*, 2 + sizeof...(Parameters)> all{&frames, static_cast<void*>(&kernel)};
  std::copy_n(arguments, sizeof...(Parameters), all.begin() + 2);
  return hipLaunchKernel(launched_from<Parameters...>, shape.groups, threads, all.data(), 0,
                         stream);
#endif
}

#endif

template <class... Parameters>
void launch(void (*kernel)(Parameters...), Shape shape, void* stream,
            std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)...};
  check_hip(launch_kernel(kernel, shape, addresses, static_cast<hipStream_t>(stream)),
            "cannot launch a kernel");
}

}  // namespace anyshmem::detail::kernels
