// Launches that are described by a hipLaunchConfig_t. A device's hip_runtime_api.h includes this
// once it has declared the plain launches.
#pragma once

#include <cstddef>

enum hipLaunchAttributeID {
  hipLaunchAttributeIgnore = 0,
  hipLaunchAttributeCooperative = 2,
  hipLaunchAttributePriority = 8,
};

union hipLaunchAttributeValue {
  int cooperative;
  int priority;
};

struct hipLaunchAttribute {
  hipLaunchAttributeID id;
  union {
    hipLaunchAttributeValue val;
    hipLaunchAttributeValue value;
  };
};

struct hipLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  std::size_t dynamicSmemBytes;
  hipStream_t stream;
  hipLaunchAttribute* attrs;
  unsigned numAttrs;
};

namespace anyshmem::detail::compat {

/// Has the runtime itself refuse a call, so that hipGetLastError gives the error too.
static inline hipError_t invalid_value() { return hipGetDeviceCount(nullptr); }

}  // namespace anyshmem::detail::compat

/// A priority is a hint, and has no effect.
template <class Kernel>
static hipError_t hipLaunchKernelExC(const hipLaunchConfig_t* config, Kernel* kernel,
                                     void** arguments) {
  if (config == nullptr || (config->attrs == nullptr && config->numAttrs != 0)) {
    return anyshmem::detail::compat::invalid_value();
  }
  bool cooperative = false;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const hipLaunchAttribute& attribute = config->attrs[i];
    if (attribute.id == hipLaunchAttributeCooperative) {
      cooperative = attribute.val.cooperative != 0;
    } else if (attribute.id != hipLaunchAttributeIgnore &&
               attribute.id != hipLaunchAttributePriority) {
      return anyshmem::detail::compat::invalid_value();
    }
  }
  if (cooperative) {
    return hipLaunchCooperativeKernel(kernel, config->gridDim, config->blockDim, arguments,
                                      config->dynamicSmemBytes, config->stream);
  }
  return hipLaunchKernel(kernel, config->gridDim, config->blockDim, arguments,
                         config->dynamicSmemBytes, config->stream);
}

template <class... Parameters, class... Arguments>
static hipError_t hipLaunchKernelEx(const hipLaunchConfig_t* config, void (*kernel)(Parameters...),
                                    Arguments&&... arguments) {
  const auto launch = [&](Parameters... converted) {
    // The last one keeps the array from being empty.
    void* addresses[] = {static_cast<void*>(&converted)..., nullptr};
    return hipLaunchKernelExC(config, kernel, addresses);
  };
  return launch(static_cast<Arguments&&>(arguments)...);
}
