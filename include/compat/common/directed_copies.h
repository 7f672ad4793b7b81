// The copies that name their direction. A device's hip_runtime_api.h includes this once it has
// declared hipMemcpy. They are static, since one process may hold code for several devices.
#pragma once

#include <cstddef>

static inline hipError_t hipMemcpyHtoD(void* dest, const void* source, std::size_t bytes) {
  return hipMemcpy(dest, source, bytes, hipMemcpyHostToDevice);
}

static inline hipError_t hipMemcpyDtoH(void* dest, const void* source, std::size_t bytes) {
  return hipMemcpy(dest, source, bytes, hipMemcpyDeviceToHost);
}

static inline hipError_t hipMemcpyDtoD(void* dest, const void* source, std::size_t bytes) {
  return hipMemcpy(dest, source, bytes, hipMemcpyDeviceToDevice);
}
