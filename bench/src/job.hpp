// What the benchmarks take from HIP and NVSHMEM.
#pragma once

#include <hip/hip_runtime.h>
#include <nvshmem.h>
#include <nvshmemx.h>

#include <cstddef>
#include <cstdint>

#include "../../examples/common/owners.hpp"

#ifdef BENCH_THROUGH_ROCSHMEM
#include "through_rocshmem.hpp"
#endif

namespace bench {

struct Job {
  static int my_pe() { return nvshmem_my_pe(); }
  static int n_pes() { return nvshmem_n_pes(); }
  static void* allocate(std::size_t bytes) { return nvshmem_malloc(bytes); }
  static void free(void* memory) { nvshmem_free(memory); }
  static void barrier() { nvshmem_barrier_all(); }
  static void barrier(hipStream_t stream) { nvshmemx_barrier_all_on_stream(stream); }
  static void get(void* dest, const void* source, std::size_t bytes, int pe) {
    nvshmem_getmem(dest, source, bytes, pe);
  }
  static int max(double* dest, const double* source) {
    return nvshmem_double_max_reduce(NVSHMEM_TEAM_WORLD, dest, source, 1);
  }
};

template <class T>
using Symmetric = example::SymmetricIn<Job, T>;
using Consensus = example::ConsensusIn<Job>;
using Stream = example::StreamIn<Job>;

/// The rival polls with volatile loads, after which ordinary ones may still find old lines in L1.
/// The acquire-only fence drops those, and waits for nothing. anyshmem's waits acquire.
__device__ inline void await_signal(std::uint64_t* signal, std::uint64_t at_least) {
  nvshmem_uint64_wait_until(signal, NVSHMEM_CMP_GE, at_least);
#if defined(BENCH_RIVAL) && __CUDA_ARCH__ >= 900
  asm volatile("fence.acquire.gpu;" ::: "memory");
#elif defined(BENCH_RIVAL)
  __threadfence();
#endif
}

}  // namespace bench
