// CUDA puts off some work until a kernel's first launch, and then waits for the running kernels,
// which may be waiting for that launch. This has the work done early.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "backend/cuda/driver.hpp"
#include "backend/gpu/vendor.hpp"

namespace anyshmem::detail::vendor {
namespace {

/// CUDA reads these at a program's first call, which often comes before init. The user's own values
/// stay. Under Python nothing is set, since frameworks bring gigabytes of kernels.
[[gnu::constructor]] void set_defaults() {
  if (::dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr) return;
  ::setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  // Where streams share a hardware queue, one stands behind another's wait. The clients of an MPS
  // server draw on one small pool of queues, so there only the launcher can tell how many to take.
  const char* mps = std::getenv("CUDA_MPS_PIPE_DIRECTORY");
  if (::access(concat(mps != nullptr ? mps : "/tmp/nvidia-mps", "/control").c_str(), F_OK) != 0) {
    ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  }
}

/// Every thread that the GPU can hold gets a stack of this size. The kernel may never be launched,
/// so stacks that take over a sixteenth of the memory, or do not fit, are left to that launch.
void reserve_stacks(std::size_t bytes) {
  std::size_t present = 0;
  check_hip(cudaDeviceGetLimit(&present, cudaLimitStackSize), "cannot read the stack size");
  if (bytes <= present) return;
  cudaDeviceProp gpu{};
  check_hip(cudaGetDeviceProperties(&gpu, current_device()), "cannot read the GPU's properties");
  if (bytes * gpu.multiProcessorCount * gpu.maxThreadsPerMultiProcessor > gpu.totalGlobalMem / 16) {
    return;
  }
  static_cast<void>(ANYSHMEM_DRIVER(cuCtxSetLimit, 3010, CU_LIMIT_STACK_SIZE, bytes));
}

}  // namespace

void load_kernels(void* function) {
  CUmodule module = nullptr;
  unsigned count = 0;
  check_hip(ANYSHMEM_DRIVER(cuFuncGetModule, 11000, &module, static_cast<CUfunction>(function)),
            "cuFuncGetModule");
  check_hip(ANYSHMEM_DRIVER(cuModuleGetFunctionCount, 12040, &count, module),
            "cuModuleGetFunctionCount");
  std::vector<CUfunction> kernels(count);
  check_hip(ANYSHMEM_DRIVER(cuModuleEnumerateFunctions, 12040, kernels.data(), count, module),
            "cuModuleEnumerateFunctions");
  int largest_stack = 0;
  for (CUfunction kernel : kernels) {
    check_hip(ANYSHMEM_DRIVER(cuFuncLoad, 12040, kernel), "cannot load a kernel");
    int stack = 0;
    check_hip(ANYSHMEM_DRIVER(cuFuncGetAttribute, 2020, &stack, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                              kernel),
              "cannot read a kernel's stack size");
    largest_stack = std::max(largest_stack, stack);
  }
  reserve_stacks(largest_stack);
}

}  // namespace anyshmem::detail::vendor
