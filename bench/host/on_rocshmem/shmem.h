// Renames the OpenSHMEM calls of shmem_rows.c to rocSHMEM's host calls, to measure those as well.
#pragma once

#include <rocshmem/rocshmem.hpp>

#include <cstdio>

#define SHMEM_CMP_GE rocshmem::ROCSHMEM_CMP_GE
#define SHMEM_MAX_NAME_LEN 64
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE rocshmem::ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE
#define SHMEM_REDUCE_SYNC_SIZE \
  int { rocshmem::ROCSHMEM_REDUCE_SYNC_SIZE }
#define SHMEM_SYNC_VALUE rocshmem::ROCSHMEM_SYNC_VALUE

#define shmem_info_get_name(name) std::snprintf(name, SHMEM_MAX_NAME_LEN, "anyshmem (rocSHMEM)")
#define shmem_init rocshmem::rocshmem_init
#define shmem_finalize rocshmem::rocshmem_finalize
#define shmem_my_pe rocshmem::rocshmem_my_pe
#define shmem_n_pes rocshmem::rocshmem_n_pes
#define shmem_malloc rocshmem::rocshmem_malloc
#define shmem_free rocshmem::rocshmem_free
#define shmem_putmem rocshmem::rocshmem_putmem
#define shmem_putmem_nbi rocshmem::rocshmem_putmem_nbi
#define shmem_long_p rocshmem::rocshmem_long_p
#define shmem_long_atomic_fetch_add rocshmem::rocshmem_long_atomic_fetch_add
#define shmem_long_wait_until rocshmem::rocshmem_long_wait_until
#define shmem_quiet rocshmem::rocshmem_quiet
#define shmem_barrier_all rocshmem::rocshmem_barrier_all
#define shmem_long_sum_to_all(...) \
  rocshmem::rocshmem_ctx_long_sum_to_all(rocshmem::ROCSHMEM_CTX_DEFAULT, __VA_ARGS__)
#define shmem_double_max_to_all(...) \
  rocshmem::rocshmem_ctx_double_max_to_all(rocshmem::ROCSHMEM_CTX_DEFAULT, __VA_ARGS__)
