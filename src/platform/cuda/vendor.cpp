#include "platform/gpu/vendor.hpp"

#include <vector>

#include "platform/cuda/driver.hpp"

namespace anyshmem::detail::vendor {

Context::Context(int device, Kind kind) : device_(device), kind_(kind) {
  CUcontext context = nullptr;
  if (kind == kShared) {
    check_hip(ANYSHMEM_DRIVER(cuDevicePrimaryCtxRetain, 7000, &context, device),
              "cannot use the GPU's context");
  } else {
    check_hip(ANYSHMEM_DRIVER(cuCtxCreate, 3020, &context, 0U, device),
              "cannot make a GPU context for the proxy");
    check_hip(ANYSHMEM_DRIVER(cuCtxPopCurrent, 4000, &context), "cuCtxPopCurrent");
  }
  handle_ = context;
}

// A destructor has nobody to tell, and these calls fail only if the context is already lost.
Context::~Context() {
  static_cast<void>(kind_ == kShared
                        ? ANYSHMEM_DRIVER(cuDevicePrimaryCtxRelease, 11000, device_)
                        : ANYSHMEM_DRIVER(cuCtxDestroy, 4000, static_cast<CUcontext>(handle_)));
}

bool Context::is_current() const {
  CUcontext context = nullptr;
  check_hip(ANYSHMEM_DRIVER(cuCtxGetCurrent, 4000, &context), "cuCtxGetCurrent");
  return context == handle_;
}

// If the push fails, so does the call that the scope was opened for, and that one reports it.
Context::Scope::Scope(const Context& context) {
  auto mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  static_cast<void>(ANYSHMEM_DRIVER(cuCtxPushCurrent, 4000, CUcontext(context.handle_)));
  static_cast<void>(ANYSHMEM_DRIVER(cuThreadExchangeStreamCaptureMode, 10010, &mode));
  previous_ = mode;
}

Context::Scope::~Scope() {
  auto mode = CUstreamCaptureMode(previous_);
  CUcontext context = nullptr;
  static_cast<void>(ANYSHMEM_DRIVER(cuThreadExchangeStreamCaptureMode, 10010, &mode));
  static_cast<void>(ANYSHMEM_DRIVER(cuCtxPopCurrent, 4000, &context));
}

bool has_chosen_device() {
  CUcontext context = nullptr;
  check_hip(ANYSHMEM_DRIVER(cuCtxGetCurrent, 4000, &context), "cuCtxGetCurrent");
  return context != nullptr;
}

void add_facts(DeviceFacts& facts, const Settings& /*settings*/, std::uint64_t memory_bytes) {
  facts.heap_capacity = memory_bytes;
  facts.prepares_late_modules = true;
}

/// 0 for memory that CUDA does not know.
static unsigned memory_type(const void* pointer) {
  unsigned type = 0;
  auto attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  void* result = &type;
  check_hip(ANYSHMEM_DRIVER(cuPointerGetAttributes, 7000, 1U, &attribute, &result,
                            CUdeviceptr(address_of(pointer))),
            "cannot tell what kind of memory ", pointer, " is");
  return type;
}

bool is_host_memory(const void* pointer) { return memory_type(pointer) != CU_MEMORYTYPE_DEVICE; }
bool kernels_reach(const void* pointer) { return memory_type(pointer) != 0; }

bool shares_atomics(int device, int peer, bool in_host_memory) {
  int native = 0;
  check_hip(
      in_host_memory
          ? cudaDeviceGetAttribute(&native, cudaDevAttrHostNativeAtomicSupported, device)
          : cudaDeviceGetP2PAttribute(&native, cudaDevP2PAttrNativeAtomicSupported, device, peer),
      "cannot ask GPU ", device, " about its atomics");
  return native != 0;
}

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
  for (CUfunction kernel : kernels) {
    check_hip(ANYSHMEM_DRIVER(cuFuncLoad, 12040, kernel), "cannot load a kernel");
  }
}

}  // namespace anyshmem::detail::vendor
