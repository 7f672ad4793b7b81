// abort() in a kernel, which ends the kernel with an error. CUDA has it only on the host.
#pragma once

#include <cstdlib>

#ifdef __NVCC__
// nvcc has no overloading by side, so the C library's function is declared again for both.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 20040
#ifdef __CUDA_ARCH__
extern "C" __host__ __device__ inline void abort() noexcept {
  __trap();
  __builtin_unreachable();
}
#else
extern "C" __host__ __device__ void abort() noexcept;
#endif
#pragma nv_diagnostic pop
#else
[[noreturn]] __device__ inline void abort() { __builtin_trap(); }
#endif
