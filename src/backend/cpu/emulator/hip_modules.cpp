// HIP's calls on code objects. No module can be loaded, so no handle of one is valid.
#include <compat/cpu/detail/modules.hpp>

#include "hip_call.hpp"

namespace {

hipError_t refuse(hipError_t code) {
  return anyshmem::detail::cpu::hip_call([&] { anyshmem::detail::cpu::require(false, code); });
}

}  // namespace

inline namespace anyshmem_cpu {

hipError_t hipModuleLoad(hipModule_t*, const char*) { return refuse(hipErrorNoBinaryForGpu); }

hipError_t hipModuleLoadData(hipModule_t*, const void*) { return refuse(hipErrorNoBinaryForGpu); }

hipError_t hipModuleUnload(hipModule_t) { return refuse(hipErrorInvalidHandle); }

hipError_t hipModuleGetFunction(hipFunction_t*, hipModule_t, const char*) {
  return refuse(hipErrorInvalidHandle);
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t*, std::size_t*, hipModule_t, const char*) {
  return refuse(hipErrorInvalidHandle);
}

hipError_t hipModuleLaunchKernel(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 unsigned, unsigned, hipStream_t, void**, void**) {
  return refuse(hipErrorInvalidHandle);
}

}  // namespace anyshmem_cpu
