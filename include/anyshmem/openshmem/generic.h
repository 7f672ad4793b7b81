// The type-generic names: macros in C11, and overloads in C++.
#pragma once

#include <anyshmem/openshmem/constants.h>
#include <anyshmem/openshmem/routines.h>

// clang-format off
#if defined(__cplusplus)

// An overload is only another name for the typed routine, which is what a profiler replaces.
#define ANYSHMEM_C_OVERLOAD(result, stem, type, name, parameters, ...) \
  result shmem##name parameters __asm__(#stem #type #name);

extern "C++" {
#pragma GCC visibility push(default)
ANYSHMEM_C_GENERIC_ROUTINES(ANYSHMEM_C_OVERLOAD)
int shmem_sync(shmem_team_t team) __asm__("shmem_team_sync");
void shmem_signal_add(shmem_ctx_t, uint64_t*, uint64_t, int) __asm__("shmem_ctx_signal_add");
void shmem_signal_set(shmem_ctx_t, uint64_t*, uint64_t, int) __asm__("shmem_ctx_signal_set");
#pragma GCC visibility pop
}

#elif __STDC_VERSION__ >= 201112L

#define ANYSHMEM_C_FIRST(first, ...) (first)
#define ANYSHMEM_C_SECOND(first, second, ...) (second)
#define ANYSHMEM_C_IF_FIRST_IS(type, then, otherwise, ...) \
  _Generic(ANYSHMEM_C_FIRST(__VA_ARGS__, 0), type: then, default: otherwise)

/// The routine for what `pointer` points at. Any other type than the table's does not compile.
#define ANYSHMEM_C_CASE(stem, name, T, n) , T: stem##n##name
#define ANYSHMEM_C_SELECT(table, stem, name, pointer) \
  _Generic(*pointer ANYSHMEM_C##table##_TYPES(ANYSHMEM_C_CASE, stem, name))

// These choose by the first argument, by the one after a team, or by the one after a context if
// there is one.
#define ANYSHMEM_C_PLAIN(table, name, ...) \
  ANYSHMEM_C_SELECT(table, shmem, name, ANYSHMEM_C_FIRST(__VA_ARGS__, 0))(__VA_ARGS__)
#define ANYSHMEM_C_ON_TEAM(table, name, ...) \
  ANYSHMEM_C_SELECT(table, shmem, name, ANYSHMEM_C_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)
#define ANYSHMEM_C_AFTER_CTX(...) ANYSHMEM_C_IF_FIRST_IS(shmem_ctx_t, \
  ANYSHMEM_C_SECOND(__VA_ARGS__, 0), ANYSHMEM_C_FIRST(__VA_ARGS__, 0), __VA_ARGS__)
#define ANYSHMEM_C_ON_CTX(table, name, ...) \
  _Generic(ANYSHMEM_C_FIRST(__VA_ARGS__, 0), \
    shmem_ctx_t: ANYSHMEM_C_SELECT(table, shmem_ctx, name, ANYSHMEM_C_AFTER_CTX(__VA_ARGS__)), \
    default: ANYSHMEM_C_SELECT(table, shmem, name, ANYSHMEM_C_AFTER_CTX(__VA_ARGS__)))(__VA_ARGS__)

#define shmem_put(...) ANYSHMEM_C_ON_CTX(_RMA, _put, __VA_ARGS__)
#define shmem_put_nbi(...) ANYSHMEM_C_ON_CTX(_RMA, _put_nbi, __VA_ARGS__)
#define shmem_put_signal(...) ANYSHMEM_C_ON_CTX(_RMA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) ANYSHMEM_C_ON_CTX(_RMA, _put_signal_nbi, __VA_ARGS__)
#define shmem_p(...) ANYSHMEM_C_ON_CTX(_RMA, _p, __VA_ARGS__)
#define shmem_iput(...) ANYSHMEM_C_ON_CTX(_RMA, _iput, __VA_ARGS__)
#define shmem_ibput(...) ANYSHMEM_C_ON_CTX(_RMA, _ibput, __VA_ARGS__)
#define shmem_get(...) ANYSHMEM_C_ON_CTX(_RMA, _get, __VA_ARGS__)
#define shmem_get_nbi(...) ANYSHMEM_C_ON_CTX(_RMA, _get_nbi, __VA_ARGS__)
#define shmem_g(...) ANYSHMEM_C_ON_CTX(_RMA, _g, __VA_ARGS__)
#define shmem_iget(...) ANYSHMEM_C_ON_CTX(_RMA, _iget, __VA_ARGS__)
#define shmem_ibget(...) ANYSHMEM_C_ON_CTX(_RMA, _ibget, __VA_ARGS__)

#define shmem_atomic_fetch(...) ANYSHMEM_C_ON_CTX(_EXTENDED_AMO, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) ANYSHMEM_C_ON_CTX(_EXTENDED_AMO, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) ANYSHMEM_C_ON_CTX(_EXTENDED_AMO, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) ANYSHMEM_C_ON_CTX(_EXTENDED_AMO, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) ANYSHMEM_C_ON_CTX(_EXTENDED_AMO, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) ANYSHMEM_C_ON_CTX(_AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
  ANYSHMEM_C_ON_CTX(_AMO, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) ANYSHMEM_C_ON_CTX(_AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) ANYSHMEM_C_ON_CTX(_AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) ANYSHMEM_C_ON_CTX(_AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) ANYSHMEM_C_ON_CTX(_AMO, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) ANYSHMEM_C_ON_CTX(_AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) ANYSHMEM_C_ON_CTX(_AMO, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
  ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
  ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
  ANYSHMEM_C_ON_CTX(_BITWISE_AMO, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) ANYSHMEM_C_PLAIN(_WAIT, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) ANYSHMEM_C_PLAIN(_WAIT, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) ANYSHMEM_C_PLAIN(_WAIT, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) ANYSHMEM_C_PLAIN(_WAIT, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
  ANYSHMEM_C_PLAIN(_WAIT, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
  ANYSHMEM_C_PLAIN(_WAIT, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
  ANYSHMEM_C_PLAIN(_WAIT, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) ANYSHMEM_C_PLAIN(_WAIT, _test, __VA_ARGS__)
#define shmem_test_all(...) ANYSHMEM_C_PLAIN(_WAIT, _test_all, __VA_ARGS__)
#define shmem_test_any(...) ANYSHMEM_C_PLAIN(_WAIT, _test_any, __VA_ARGS__)
#define shmem_test_some(...) ANYSHMEM_C_PLAIN(_WAIT, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) ANYSHMEM_C_PLAIN(_WAIT, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) ANYSHMEM_C_PLAIN(_WAIT, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) ANYSHMEM_C_PLAIN(_WAIT, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) ANYSHMEM_C_ON_TEAM(_RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) ANYSHMEM_C_ON_TEAM(_RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) ANYSHMEM_C_ON_TEAM(_RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) ANYSHMEM_C_ON_TEAM(_RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) ANYSHMEM_C_ON_TEAM(_RMA, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) ANYSHMEM_C_ON_TEAM(_RMA, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) ANYSHMEM_C_ON_TEAM(_RMA, _min_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) ANYSHMEM_C_ON_TEAM(_BITWISE, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) ANYSHMEM_C_ON_TEAM(_BITWISE, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) ANYSHMEM_C_ON_TEAM(_BITWISE, _xor_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) ANYSHMEM_C_ON_TEAM(_SUM, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) ANYSHMEM_C_ON_TEAM(_SUM, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) ANYSHMEM_C_ON_TEAM(_SUM, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) ANYSHMEM_C_ON_TEAM(_SUM, _sum_exscan, __VA_ARGS__)

#define shmem_sync(...) \
  ANYSHMEM_C_IF_FIRST_IS(shmem_team_t, shmem_team_sync, shmem_sync, __VA_ARGS__)(__VA_ARGS__)
#define shmem_signal_add(...) \
  ANYSHMEM_C_IF_FIRST_IS(shmem_ctx_t, shmem_ctx_signal_add, shmem_signal_add, __VA_ARGS__)(__VA_ARGS__)
#define shmem_signal_set(...) \
  ANYSHMEM_C_IF_FIRST_IS(shmem_ctx_t, shmem_ctx_signal_set, shmem_signal_set, __VA_ARGS__)(__VA_ARGS__)

// Deprecated.
#define shmem_fetch(...) ANYSHMEM_C_PLAIN(_EXTENDED_AMO, _fetch, __VA_ARGS__)
#define shmem_set(...) ANYSHMEM_C_PLAIN(_EXTENDED_AMO, _set, __VA_ARGS__)
#define shmem_swap(...) ANYSHMEM_C_PLAIN(_EXTENDED_AMO, _swap, __VA_ARGS__)
#define shmem_cswap(...) ANYSHMEM_C_PLAIN(_AMO, _cswap, __VA_ARGS__)
#define shmem_inc(...) ANYSHMEM_C_PLAIN(_AMO, _inc, __VA_ARGS__)
#define shmem_finc(...) ANYSHMEM_C_PLAIN(_AMO, _finc, __VA_ARGS__)
#define shmem_add(...) ANYSHMEM_C_PLAIN(_AMO, _add, __VA_ARGS__)
#define shmem_fadd(...) ANYSHMEM_C_PLAIN(_AMO, _fadd, __VA_ARGS__)
#define shmem_wait(...) ANYSHMEM_C_PLAIN(_WAIT, _wait, __VA_ARGS__)

#endif
// clang-format on
