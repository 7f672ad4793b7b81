// What the tests of values share. They run unchanged on the cpu device and on an NVIDIA GPU.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>

/// In a kernel, the failure shows in the next call that waits for it.
#define EXPECT(condition)                                          \
  do {                                                             \
    if (condition) break;                                          \
    printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
    stop();                                                        \
  } while (false)
#define OK(call) EXPECT((call) == hipSuccess)

__host__ __device__ inline void stop() {
#ifndef __HIP_DEVICE_COMPILE__
  std::fflush(stdout);
#endif
  abort();
}

inline void finish_kernels() {
  OK(hipGetLastError());
  OK(hipDeviceSynchronize());
}

struct FreeManaged {
  void operator()(void* memory) const { OK(hipFree(memory)); }
};

/// Zeroed memory that the host and kernels share.
template <class T>
std::unique_ptr<T[], FreeManaged> managed(std::size_t count = 1) {
  T* memory = nullptr;
  OK(hipMallocManaged(&memory, count * sizeof(T)));
  OK(hipMemset(memory, 0, count * sizeof(T)));
  return std::unique_ptr<T[], FreeManaged>(memory);
}
