// Respells the benchmarks' calls as rocSHMEM's, so that `compare.py dialects` can time each row
// through both of anyshmem's dialects. No other build includes this.
#pragma once

#include <rocshmem/rocshmem.hpp>

#undef NVSHMEM_TEAM_WORLD
#define NVSHMEM_TEAM_WORLD rocshmem::ROCSHMEM_TEAM_WORLD
#undef NVSHMEM_SIGNAL_SET
#define NVSHMEM_SIGNAL_SET rocshmem::ROCSHMEM_SIGNAL_SET
#undef NVSHMEM_CMP_GE
#define NVSHMEM_CMP_GE rocshmem::ROCSHMEM_CMP_GE

#define nvshmem_init rocshmem::rocshmem_init
#define nvshmem_finalize rocshmem::rocshmem_finalize
#define nvshmem_my_pe rocshmem::rocshmem_my_pe
#define nvshmem_n_pes rocshmem::rocshmem_n_pes
#define nvshmem_malloc rocshmem::rocshmem_malloc
#define nvshmem_free rocshmem::rocshmem_free
#define nvshmem_putmem rocshmem::rocshmem_putmem
#define nvshmem_getmem rocshmem::rocshmem_getmem
#define nvshmem_quiet rocshmem::rocshmem_quiet
#define nvshmem_ulonglong_p rocshmem::rocshmem_ulonglong_p
#define nvshmem_uint64_atomic_fetch_add rocshmem::rocshmem_uint64_atomic_fetch_add
#define nvshmem_uint64_wait_until rocshmem::rocshmem_uint64_wait_until
#define nvshmemx_putmem_nbi_warp rocshmem::rocshmem_putmem_nbi_wave
#define nvshmemx_putmem_nbi_block rocshmem::rocshmem_putmem_nbi_wg
#define nvshmemx_getmem_warp rocshmem::rocshmem_getmem_wave
#define nvshmemx_getmem_block rocshmem::rocshmem_getmem_wg
#define nvshmem_putmem_signal_nbi rocshmem::rocshmem_putmem_signal_nbi
#define nvshmemx_putmem_signal_nbi_block rocshmem::rocshmem_putmem_signal_nbi_wg
#define nvshmemx_float_put_signal_warp rocshmem::rocshmem_float_put_signal_wave
#define nvshmem_barrier_all rocshmem::rocshmem_barrier_all
#define nvshmemx_barrier_all_block rocshmem::rocshmem_barrier_all_wg
#define nvshmemx_barrier_all_on_stream rocshmem::rocshmem_barrier_all_on_stream
#define nvshmemx_float_sum_reduce_on_stream rocshmem::rocshmem_float_sum_reduce_on_stream
#define nvshmemx_alltoallmem_on_stream rocshmem::rocshmem_alltoallmem_on_stream
#define nvshmemx_broadcastmem_on_stream rocshmem::rocshmem_broadcastmem_on_stream

#define BENCH_WITH_CONTEXT(name, ...) \
  rocshmem::rocshmem_ctx_##name(rocshmem::ROCSHMEM_CTX_DEFAULT, __VA_ARGS__)
#define nvshmem_double_max_reduce(...) BENCH_WITH_CONTEXT(double_max_reduce, __VA_ARGS__)
#define nvshmemx_int_fcollect_block(...) BENCH_WITH_CONTEXT(int_fcollect_wg, __VA_ARGS__)
#define nvshmemx_float_sum_reduce_block(...) BENCH_WITH_CONTEXT(float_sum_reduce_wg, __VA_ARGS__)
#define nvshmemx_float_alltoall_block(...) BENCH_WITH_CONTEXT(float_alltoall_wg, __VA_ARGS__)
#define nvshmemx_float_broadcast_block(...) BENCH_WITH_CONTEXT(float_broadcast_wg, __VA_ARGS__)
