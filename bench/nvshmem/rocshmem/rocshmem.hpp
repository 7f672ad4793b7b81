// The part of rocSHMEM that the benchmarks and examples use, forwarded to NVSHMEM, so that one
// source measures both libraries. Each call goes to NVSHMEM's nearest one, and nothing is added
// where NVSHMEM promises less, except the acquire after a wait.
//
// Start the program with anyshmem-run, which gives it a rank and an MPS server, and with
// BENCH_MEETING_FOLDER naming an empty folder, through which the unique id passes.
#pragma once

#include <hip/hip_runtime.h>
#include <nvshmem.h>
#include <nvshmemx.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "../../src/rendezvous.hpp"

#define ROCSHMEM_ON_NVSHMEM 1

namespace rocshmem {

enum rocshmem_ctx_t { ROCSHMEM_CTX_DEFAULT };
using rocshmem_team_t = nvshmem_team_t;
constexpr rocshmem_team_t ROCSHMEM_TEAM_WORLD = NVSHMEM_TEAM_WORLD;
constexpr int ROCSHMEM_SIGNAL_SET = NVSHMEM_SIGNAL_SET;
constexpr int ROCSHMEM_CMP_GE = NVSHMEM_CMP_GE;

inline int from_launcher(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr) example::fail("start this program with anyshmem-run");
  return std::atoi(value);
}

// On the host these answer before init too, as rocSHMEM's do.
__host__ __device__ inline int rocshmem_my_pe() {
#ifdef __CUDA_ARCH__
  return nvshmem_my_pe();
#else
  static const int pe = from_launcher("ANYSHMEM_PE");
  return pe;
#endif
}

__host__ __device__ inline int rocshmem_n_pes() {
#ifdef __CUDA_ARCH__
  return nvshmem_n_pes();
#else
  static const int pes = from_launcher("ANYSHMEM_N_PES");
  return pes;
#endif
}

inline void rocshmem_init() {
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  char* id_bytes = reinterpret_cast<char*>(&id);
  if (rocshmem_my_pe() == 0) {
    if (nvshmemx_get_uniqueid(&id) != 0) example::fail("NVSHMEM could not make a unique id");
    bench::rendezvous::publish("id", std::string(id_bytes, sizeof(id)));
  } else {
    bench::rendezvous::await("id").copy(id_bytes, sizeof(id));
  }
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  if (nvshmemx_set_attr_uniqueid_args(rocshmem_my_pe(), rocshmem_n_pes(), &id, &attributes) != 0 ||
      nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) != 0) {
    example::fail("NVSHMEM could not start");
  }
  if (nvshmemx_init_status() == NVSHMEM_STATUS_LIMITED_MPG) {
    example::fail("NVSHMEM found PEs that share a GPU without MPS, or with shares above 100%");
  }
}

/// NVSHMEM polls with volatile loads, after which ordinary ones may still find old lines in L1.
/// The acquire-only fence drops those, and waits for nothing.
__device__ inline void rocshmem_uint64_wait_until(std::uint64_t* word, int cmp,
                                                  std::uint64_t value) {
  nvshmem_uint64_wait_until(word, cmp, value);
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.acquire.gpu;" ::: "memory");
#else
  __threadfence();
#endif
}

#define FORWARD(side, ours, theirs)                                   \
  template <class... Arguments>                                       \
  side __forceinline__ auto rocshmem_##ours(Arguments... arguments) { \
    return theirs(arguments...);                                      \
  }
#define FORWARD_CTX(side, ours, theirs)                                                   \
  template <class... Arguments>                                                           \
  side __forceinline__ auto rocshmem_ctx_##ours(rocshmem_ctx_t, Arguments... arguments) { \
    return theirs(arguments...);                                                          \
  }

FORWARD(__host__, finalize, nvshmem_finalize)
FORWARD(__host__, malloc, nvshmem_malloc)
FORWARD(__host__, free, nvshmem_free)
FORWARD(__host__, putmem, nvshmem_putmem)
FORWARD(__host__, getmem, nvshmem_getmem)
FORWARD(__host__, barrier_all, nvshmem_barrier_all)
FORWARD(__host__, barrier_all_on_stream, nvshmemx_barrier_all_on_stream)
FORWARD(__host__, alltoallmem_on_stream, nvshmemx_alltoallmem_on_stream)
FORWARD(__host__, broadcastmem_on_stream, nvshmemx_broadcastmem_on_stream)
FORWARD(__host__, float_sum_reduce_on_stream, nvshmemx_float_sum_reduce_on_stream)
FORWARD_CTX(__host__, double_max_reduce, nvshmem_double_max_reduce)

FORWARD(__host__ __device__, quiet, nvshmem_quiet)

FORWARD(__host__ __device__, ulonglong_p, nvshmem_ulonglong_p)
FORWARD(__host__ __device__, uint64_atomic_fetch_add, nvshmem_uint64_atomic_fetch_add)
FORWARD(__device__, putmem_nbi_wave, nvshmemx_putmem_nbi_warp)
FORWARD(__device__, putmem_nbi_wg, nvshmemx_putmem_nbi_block)
FORWARD(__device__, getmem_wave, nvshmemx_getmem_warp)
FORWARD(__device__, getmem_wg, nvshmemx_getmem_block)
FORWARD(__device__, putmem_signal_nbi, nvshmem_putmem_signal_nbi)
FORWARD(__device__, putmem_signal_nbi_wg, nvshmemx_putmem_signal_nbi_block)
FORWARD(__device__, float_put_signal_wave, nvshmemx_float_put_signal_warp)
FORWARD(__device__, barrier_all_wg, nvshmemx_barrier_all_block)
FORWARD_CTX(__device__, float_sum_reduce_wg, nvshmemx_float_sum_reduce_block)
FORWARD_CTX(__device__, float_alltoall_wg, nvshmemx_float_alltoall_block)
FORWARD_CTX(__device__, int_fcollect_wg, nvshmemx_int_fcollect_block)
// Not the mem form: only types of 4 bytes or more get the low-latency algorithm.
FORWARD_CTX(__device__, float_broadcast_wg, nvshmemx_float_broadcast_block)

#undef FORWARD
#undef FORWARD_CTX

}  // namespace rocshmem
