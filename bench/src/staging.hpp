// The shared memory that a work-group lends to NVSHMEM, whose TMA copies pass through it.
// BENCH_STAGING_KIB gives its size. anyshmem takes none, so for it all of this compiles to nothing.
#pragma once

#include <cstddef>
#include <cstdlib>

#include "job.hpp"

namespace bench {

#if defined(BENCH_RIVAL) && NVSHMEM_VENDOR_MAJOR_VERSION * 100 + NVSHMEM_VENDOR_MINOR_VERSION >= 309

/// Lends all of the launch's dynamic shared memory for as long as it lives.
class Staging {
 public:
  __device__ Staging() {
    extern __shared__ __align__(128) char lent[];
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes_));
    if (bytes_ != 0) nvshmemx_give_smem(lent, bytes_);
  }
  __device__ ~Staging() {
    if (bytes_ == 0) return;
    __syncthreads();
    nvshmemx_release_smem();
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  /// The thread whose quiet completes the group's puts. A quiet waits only for the TMA copies of
  /// its own thread, and NVSHMEM starts them in the first thread of the second warp.
  [[nodiscard]] __device__ unsigned completer() const { return bytes_ == 0 ? 0 : warpSize; }

  /// The dynamic shared memory to launch `kernel` with. NVSHMEM's TMA copies need two warps.
  template <class Kernel>
  static std::size_t bytes_for(Kernel* kernel, int threads) {
    const char* kib = std::getenv("BENCH_STAGING_KIB");
    if (kib == nullptr || threads < 64) return 0;
    const int bytes = std::atoi(kib) * 1024;
    HIP_CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    return bytes;
  }

 private:
  unsigned bytes_;
};

#else

struct Staging {
  [[nodiscard]] __device__ unsigned completer() const { return 0; }

  template <class Kernel>
  static std::size_t bytes_for(Kernel* /*kernel*/, int /*threads*/) {
    return 0;
  }
};

#endif

}  // namespace bench
