// Every routine of OpenSHMEM, as a row R(result, stem, type, name, parameters, body).
//
// The routine is called <stem><type><name>. <shmem.h> and <pshmem.h> make declarations of the rows;
// only the library looks at the bodies, which may use `call` and, after a stem of shmem_ctx, `ctx`.
// The parts of names start with an underscore so that a program's macros cannot replace them.
#pragma once

#include <anyshmem/openshmem/types.h>

// clang-format off
#define ANYSHMEM_C_LIST(...) __VA_ARGS__

/// A routine on the default context, and its twin that takes one.
#define ANYSHMEM_C_TWINS(R, result, n, name, parameters, ...) \
  R(result, shmem, n, name, parameters, __VA_ARGS__) \
  R(result, shmem_ctx, n, name, (shmem_ctx_t ctx, ANYSHMEM_C_LIST parameters), __VA_ARGS__)

// Remote memory access. `s` is the size in an untyped name, and `each` the bytes of an element.

#define ANYSHMEM_C_TRANSFERS(R, T, n, s, each, nbi, completion) \
  ANYSHMEM_C_TWINS(R, void, n, _put##s##nbi, (T* dest, const T* source, size_t nelems, int pe), \
      put_elements<each, completion>(call, dest, source, nelems, pe)) \
  ANYSHMEM_C_TWINS(R, void, n, _get##s##nbi, (T* dest, const T* source, size_t nelems, int pe), \
      get_elements<each, completion>(call, dest, source, nelems, pe)) \
  ANYSHMEM_C_TWINS(R, void, n, _put##s##_signal##nbi, (T* dest, const T* source, size_t nelems, \
      uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), \
      put_with_signal<each, completion>(call, dest, source, nelems, sig_addr, signal, sig_op, pe))
#define ANYSHMEM_C_CONTIGUOUS(R, T, n, s, each) ANYSHMEM_C_TRANSFERS(R, T, n, s, each, , kBlocking) \
  ANYSHMEM_C_TRANSFERS(R, T, n, s, each, _nbi, kAtQuiet)
#define ANYSHMEM_C_STRIDED(R, T, n, each, elements_name, blocks_name, function) \
  ANYSHMEM_C_TWINS(R, void, n, elements_name, \
      (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
      function(call, {dest, source, dst, sst, 1, nelems, each}, pe)) \
  ANYSHMEM_C_TWINS(R, void, n, blocks_name, (T* dest, const T* source, ptrdiff_t dst, \
      ptrdiff_t sst, size_t bsize, size_t nblocks, int pe), \
      function(call, {dest, source, dst, sst, bsize, nblocks, each}, pe))
#define ANYSHMEM_C_ARRAYS(R, T, n, s, each) ANYSHMEM_C_CONTIGUOUS(R, T, n, s, each) \
  ANYSHMEM_C_STRIDED(R, T, n, each, _iput##s, _ibput##s, put_blocks) \
  ANYSHMEM_C_STRIDED(R, T, n, each, _iget##s, _ibget##s, get_blocks)
#define ANYSHMEM_C_ACCESSES(R, T, n) ANYSHMEM_C_ARRAYS(R, T, n, , sizeof(T)) \
  ANYSHMEM_C_TWINS(R, void, n, _p, (T* dest, T value, int pe), put_one(call, dest, value, pe)) \
  ANYSHMEM_C_TWINS(R, T, n, _g, (const T* source, int pe), get_one(call, source, pe))

// Atomics. `operands` are the parameters between `dest` and `pe`; the last arguments, their values.

#define ANYSHMEM_C_AMO(R, T, n, result, name, op, operands, ...) \
  ANYSHMEM_C_TWINS(R, result, n, name, (T* dest, ANYSHMEM_C_LIST operands int pe), \
      update_one<result, AtomicOp::op>(call, dest, __VA_ARGS__))
#define ANYSHMEM_C_FETCHING_AMO(R, T, n, name, op, operands, ...) \
  ANYSHMEM_C_AMO(R, T, n, T, name, op, operands, __VA_ARGS__) \
  ANYSHMEM_C_TWINS(R, void, n, name##_nbi, (T* fetch, T* dest, ANYSHMEM_C_LIST operands int pe), \
      fetch_into<AtomicOp::op>(call, fetch, dest, __VA_ARGS__))
#define ANYSHMEM_C_AMO_PAIR(R, T, n, name, op, operands, ...) \
  ANYSHMEM_C_AMO(R, T, n, void, _atomic##name, op, operands, __VA_ARGS__) \
  ANYSHMEM_C_FETCHING_AMO(R, T, n, _atomic_fetch##name, op, operands, __VA_ARGS__)
#define ANYSHMEM_C_EXTENDED_AMOS(R, T, n) \
  ANYSHMEM_C_TWINS(R, T, n, _atomic_fetch, (const T* source, int pe), \
      update_one<T, AtomicOp::kFetch>(call, source, pe)) \
  ANYSHMEM_C_TWINS(R, void, n, _atomic_fetch_nbi, (T* fetch, const T* source, int pe), \
      fetch_into<AtomicOp::kFetch>(call, fetch, source, pe)) \
  ANYSHMEM_C_AMO(R, T, n, void, _atomic_set, kSet, (T value,), pe, value) \
  ANYSHMEM_C_FETCHING_AMO(R, T, n, _atomic_swap, kSwap, (T value,), pe, value)
#define ANYSHMEM_C_STANDARD_AMOS(R, T, n) \
  ANYSHMEM_C_AMO_PAIR(R, T, n, _add, kAdd, (T value,), pe, value) \
  ANYSHMEM_C_AMO_PAIR(R, T, n, _inc, kAdd, (), pe, 1) \
  ANYSHMEM_C_FETCHING_AMO(R, T, n, _atomic_compare_swap, kCompareSwap, (T cond, T value,), \
      pe, value, cond)
#define ANYSHMEM_C_BITWISE_AMOS(R, T, n) \
  ANYSHMEM_C_AMO_PAIR(R, T, n, _and, kAnd, (T value,), pe, value) \
  ANYSHMEM_C_AMO_PAIR(R, T, n, _or, kOr, (T value,), pe, value) \
  ANYSHMEM_C_AMO_PAIR(R, T, n, _xor, kXor, (T value,), pe, value)
#define ANYSHMEM_C_OLD_AMO(R, T, n, result, name, op, operands, ...) \
  R(result, shmem, n, name, (T* dest, ANYSHMEM_C_LIST operands int pe), \
      update_one<result, AtomicOp::op>(call, dest, __VA_ARGS__))
#define ANYSHMEM_C_OLD_EXTENDED_AMOS(R, T, n) \
  R(T, shmem, n, _fetch, (const T* source, int pe), \
      update_one<T, AtomicOp::kFetch>(call, source, pe)) \
  ANYSHMEM_C_OLD_AMO(R, T, n, void, _set, kSet, (T value,), pe, value) \
  ANYSHMEM_C_OLD_AMO(R, T, n, T, _swap, kSwap, (T value,), pe, value)
#define ANYSHMEM_C_OLD_AMOS(R, T, n) \
  ANYSHMEM_C_OLD_AMO(R, T, n, void, _add, kAdd, (T value,), pe, value) \
  ANYSHMEM_C_OLD_AMO(R, T, n, T, _fadd, kAdd, (T value,), pe, value) \
  ANYSHMEM_C_OLD_AMO(R, T, n, void, _inc, kAdd, (), pe, 1) \
  ANYSHMEM_C_OLD_AMO(R, T, n, T, _finc, kAdd, (), pe, 1) \
  ANYSHMEM_C_OLD_AMO(R, T, n, T, _cswap, kCompareSwap, (T cond, T value,), pe, value, cond)

// Point-to-point synchronization.

#define ANYSHMEM_C_AWAIT(R, T, n, result, name, mode, quorum, indices_parameter, indices) \
  R(result, shmem, n, name, (T* ivars, size_t nelems, ANYSHMEM_C_LIST indices_parameter \
      const int* status, int cmp, T cmp_value), \
      await_set<T>(call, WaitMode::mode, Quorum::quorum, \
          {ivars, nelems, status, cmp, cmp_value, nullptr, indices})) \
  R(result, shmem, n, name##_vector, (T* ivars, size_t nelems, ANYSHMEM_C_LIST indices_parameter \
      const int* status, int cmp, const T* cmp_values), \
      await_set<T>(call, WaitMode::mode, Quorum::quorum, \
          {ivars, nelems, status, cmp, 0, cmp_values, indices, true}))
#define ANYSHMEM_C_WAIT(R, T, n, result, name, mode, function) \
  R(result, shmem, n, name, (T* ivar, int cmp, T cmp_value), function(call, ivar, cmp, cmp_value)) \
  ANYSHMEM_C_AWAIT(R, T, n, result, name##_all, mode, kAll, (), nullptr) \
  ANYSHMEM_C_AWAIT(R, T, n, size_t, name##_any, mode, kAny, (), nullptr) \
  ANYSHMEM_C_AWAIT(R, T, n, size_t, name##_some, mode, kSome, (size_t* indices,), indices)
#define ANYSHMEM_C_WAIT_FOR_CHANGE(R, T, n) \
  R(void, shmem, n, _wait, (T* ivar, T cmp_value), wait_one(call, ivar, kNotEqual, cmp_value))
#define ANYSHMEM_C_WAITS(R, T, n) ANYSHMEM_C_WAIT(R, T, n, void, _wait_until, kWait, wait_one) \
  ANYSHMEM_C_WAIT(R, T, n, int, _test, kTest, test_one) ANYSHMEM_C_WAIT_FOR_CHANGE(R, T, n)

/// Apart from the rest, since C++ has these names as overloads.
#define ANYSHMEM_C_UNTYPED_WAITS(R) ANYSHMEM_C_WAIT_FOR_CHANGE(R, long, ) \
  R(void, shmem, , _wait_until, (long* ivar, int cmp, long cmp_value), \
      wait_one(call, ivar, cmp, cmp_value))

// Collectives. `before` and `after` are the parameters that say who takes part.

#define ANYSHMEM_C_SET_PARAMETERS int PE_start, int logPE_stride, int PE_size
#define ANYSHMEM_C_SET host::active_set(call, PE_start, logPE_stride, PE_size, in_heap(pSync))

#define ANYSHMEM_C_MOVING(R, T, n, s, each, result, before, after, members, spares_root) \
  R(result, shmem, n, _broadcast##s, (ANYSHMEM_C_LIST before T* dest, const T* source, \
      size_t nelems, int PE_root ANYSHMEM_C_LIST after), copy_elements(call, members, \
      {Collective::kBroadcast, dest, source, nelems, PE_root, spares_root}, each)) \
  R(result, shmem, n, _fcollect##s, (ANYSHMEM_C_LIST before T* dest, const T* source, \
      size_t nelems ANYSHMEM_C_LIST after), \
      copy_elements(call, members, {Collective::kFcollect, dest, source, nelems}, each)) \
  R(result, shmem, n, _alltoall##s, (ANYSHMEM_C_LIST before T* dest, const T* source, \
      size_t nelems ANYSHMEM_C_LIST after), \
      copy_elements(call, members, {Collective::kAlltoall, dest, source, nelems}, each)) \
  R(result, shmem, n, _collect##s, (ANYSHMEM_C_LIST before T* dest, const T* source, \
      size_t nelems ANYSHMEM_C_LIST after), \
      collect(Library{}, call, members, in_heap(dest), in_heap(source), nelems, each)) \
  R(result, shmem, n, _alltoalls##s, (ANYSHMEM_C_LIST before T* dest, const T* source, \
      ptrdiff_t dst, ptrdiff_t sst, size_t nelems ANYSHMEM_C_LIST after), \
      alltoall_strided(Library{}, call, members, \
          {in_heap(dest), in_heap(source), dst, sst, 1, nelems, each}))
#define ANYSHMEM_C_MOVING_IN_TEAM(R, T, n, s, each) \
  ANYSHMEM_C_MOVING(R, T, n, s, each, int, (shmem_team_t team,), (), unwrap(team), false)
#define ANYSHMEM_C_MOVING_IN_SET(R, s) ANYSHMEM_C_MOVING(R, void, , s, s / 8, void, (), \
  (, ANYSHMEM_C_SET_PARAMETERS, long* pSync), ANYSHMEM_C_SET, true)
#define ANYSHMEM_C_TYPED_MOVING(R, T, n) ANYSHMEM_C_MOVING_IN_TEAM(R, T, n, , sizeof(T))

#define ANYSHMEM_C_REDUCE(R, name, op, T, n) \
  R(int, shmem, n, name##_reduce, (shmem_team_t team, T* dest, const T* source, size_t nreduce), \
      reduce_elements(call, unwrap(team), Reduction::op, dest, source, nreduce))
#define ANYSHMEM_C_TO_ALL(R, name, op, T, n) \
  R(void, shmem, n, name##_to_all, (T* dest, const T* source, int nreduce, \
      ANYSHMEM_C_SET_PARAMETERS, T* pWrk, long* pSync), \
      reduce_elements(call, ANYSHMEM_C_SET, Reduction::op, dest, source, nreduce))
#define ANYSHMEM_C_REDUCTIONS(R, X, BITWISE, ORDERED, SUM) \
  BITWISE(X, R, _and, kAnd) BITWISE(X, R, _or, kOr) BITWISE(X, R, _xor, kXor) \
  ORDERED(X, R, _max, kMax) ORDERED(X, R, _min, kMin) SUM(X, R, _sum, kSum) SUM(X, R, _prod, kProd)
#define ANYSHMEM_C_SCAN(R, name, kind, T, n) \
  R(int, shmem, n, name, (shmem_team_t team, T* dest, const T* source, size_t nelems), \
      scan_elements(call, unwrap(team), Collective::kind, dest, source, nelems))

// The tables.

/// The routines that have a generic name too, for `kind` _TYPES; for _ALIASES, their other names.
#define ANYSHMEM_C_TYPED_ROUTINES(R, kind) \
  ANYSHMEM_C_RMA##kind(ANYSHMEM_C_ACCESSES, R) \
  ANYSHMEM_C_EXTENDED_AMO##kind(ANYSHMEM_C_EXTENDED_AMOS, R) \
  ANYSHMEM_C_AMO##kind(ANYSHMEM_C_STANDARD_AMOS, R) \
  ANYSHMEM_C_BITWISE_AMO##kind(ANYSHMEM_C_BITWISE_AMOS, R) \
  ANYSHMEM_C_EXTENDED_AMO##kind(ANYSHMEM_C_OLD_EXTENDED_AMOS, R) \
  ANYSHMEM_C_AMO##kind(ANYSHMEM_C_OLD_AMOS, R) \
  ANYSHMEM_C_WAIT##kind(ANYSHMEM_C_WAITS, R) \
  ANYSHMEM_C_RMA##kind(ANYSHMEM_C_TYPED_MOVING, R) \
  ANYSHMEM_C_REDUCTIONS(R, ANYSHMEM_C_REDUCE, \
      ANYSHMEM_C_BITWISE##kind, ANYSHMEM_C_RMA##kind, ANYSHMEM_C_SUM##kind) \
  ANYSHMEM_C_SUM##kind(ANYSHMEM_C_SCAN, R, _sum_inscan, kInclusiveScan) \
  ANYSHMEM_C_SUM##kind(ANYSHMEM_C_SCAN, R, _sum_exscan, kExclusiveScan)

#define ANYSHMEM_C_GENERIC_ROUTINES(R) ANYSHMEM_C_TYPED_ROUTINES(R, _TYPES)

#define ANYSHMEM_C_ROUTINES(R) \
  R(void, shmem, , _init, (void), start_up(call, false)) \
  R(int, shmem, , _init_thread, (int requested, int* provided), \
      start_up_threads(call, requested, provided)) \
  R(void, shmem, , _finalize, (void), host::finalize(call)) \
  R(void, shmem, , _query_initialized, (int* initialized), \
      give_back(call, initialized, int{state().job != nullptr})) \
  R(void, shmem, , _query_thread, (int* provided), \
      give_back(call, provided, SHMEM_THREAD_MULTIPLE)) \
  R(void, shmem, , _global_exit, (int status), host::global_exit(status)) \
  R(int, shmem, , _my_pe, (void), rank_in_context(Library{}, call).rank) \
  R(int, shmem, , _n_pes, (void), rank_in_context(Library{}, call).size) \
  R(int, shmem, , _pe_accessible, (int pe), runs_our_executable(pe)) \
  R(int, shmem, , _addr_accessible, (const void* addr, int pe), is_pe(pe) && is_symmetric(addr)) \
  R(void*, shmem, , _ptr, (const void* dest, int pe), \
      pointer_in(call, TeamHandle::kWorld, dest, pe)) \
  R(void, shmem, , _info_get_version, (int* major, int* minor), \
      (give_back(call, major, SHMEM_MAJOR_VERSION), give_back(call, minor, SHMEM_MINOR_VERSION))) \
  R(void, shmem, , _info_get_name, (char* name), give_name(call, name)) \
  R(void, shmem, , _pcontrol, (int level, ...), 0) \
  \
  R(void*, shmem, , _malloc, (size_t size), host::allocate(call, size, 1, 1, false)) \
  R(void*, shmem, , _malloc_with_hints, (size_t size, long hints), \
      host::allocate(call, size, 1, 1, false)) \
  R(void*, shmem, , _calloc, (size_t count, size_t size), \
      host::allocate(call, count, size, 1, true)) \
  R(void*, shmem, , _align, (size_t alignment, size_t size), \
      host::allocate(call, size, 1, alignment, false)) \
  R(void*, shmem, , _realloc, (void* ptr, size_t size), reallocate(call, ptr, size)) \
  R(void, shmem, , _free, (void* ptr), host::release(call, ptr)) \
  \
  R(int, shmem, , _team_my_pe, (shmem_team_t team), rank_in_team(Library{}, call, unwrap(team)).rank) \
  R(int, shmem, , _team_n_pes, (shmem_team_t team), rank_in_team(Library{}, call, unwrap(team)).size) \
  R(int, shmem, , _team_get_config, \
      (shmem_team_t team, long config_mask, shmem_team_config_t* config), \
      get_config(call, unwrap(team), config_mask, config)) \
  R(int, shmem, , _team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team), \
      translate_pe(Library{}, call, unwrap(src_team), src_pe, unwrap(dest_team))) \
  R(int, shmem, , _team_split_strided, (shmem_team_t parent_team, int start, int stride, int size, \
      const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team), \
      split_strided(call, unwrap(parent_team), start, stride, size, \
          {config, config_mask, new_team})) \
  R(int, shmem, , _team_split_2d, (shmem_team_t parent_team, int xrange, \
      const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team, \
      const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team), \
      split_2d(call, unwrap(parent_team), xrange, {xaxis_config, xaxis_mask, xaxis_team}, \
          {yaxis_config, yaxis_mask, yaxis_team})) \
  R(void, shmem, , _team_destroy, (shmem_team_t team), destroy_team(call, unwrap(team))) \
  R(void*, shmem, , _team_ptr, (shmem_team_t team, const void* dest, int pe), \
      pointer_in(call, unwrap(team), dest, pe)) \
  \
  R(int, shmem, , _ctx_create, (long options, shmem_ctx_t* new_ctx), \
      create_context(call, TeamHandle::kWorld, new_ctx)) \
  R(int, shmem, , _team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* new_ctx), \
      create_context(call, unwrap(team), new_ctx)) \
  R(void, shmem_ctx, , _destroy, (shmem_ctx_t ctx), host::destroy_context(call)) \
  R(int, shmem_ctx, , _get_team, (shmem_ctx_t ctx, shmem_team_t* team), get_team(call, team)) \
  R(void, shmem_ctx, , _session_start, (shmem_ctx_t ctx, long options, \
      const shmem_ctx_session_config_t* config, long config_mask), rank_in_context(Library{}, call)) \
  R(void, shmem_ctx, , _session_stop, (shmem_ctx_t ctx), rank_in_context(Library{}, call)) \
  \
  R(void, shmem, , _fence, (void), fence(Library{}, call)) \
  R(void, shmem, , _quiet, (void), quiet(Library{}, call)) \
  R(void, shmem_ctx, , _fence, (shmem_ctx_t ctx), ctx ? fence(Library{}, call) : void()) \
  R(void, shmem_ctx, , _quiet, (shmem_ctx_t ctx), ctx ? quiet(Library{}, call) : void()) \
  ANYSHMEM_C_TWINS(R, void, , _pe_quiet, (const int* target_pes, size_t npes), \
      quiet_pes(call, target_pes, npes)) \
  \
  ANYSHMEM_C_TWINS(R, void, , _signal_set, (uint64_t* sig_addr, uint64_t signal, int pe), \
      update_one<void, AtomicOp::kSet>(call, sig_addr, pe, signal)) \
  ANYSHMEM_C_TWINS(R, void, , _signal_add, (uint64_t* sig_addr, uint64_t signal, int pe), \
      update_one<void, AtomicOp::kAdd>(call, sig_addr, pe, signal)) \
  R(uint64_t, shmem, , _signal_fetch, (const uint64_t* sig_addr), \
      signal_fetch(Library{}, call, in_heap(sig_addr))) \
  R(uint64_t, shmem, , _signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value), \
      wait_one(call, sig_addr, cmp, cmp_value)) \
  \
  R(void, shmem, , _set_lock, (long* lock), Lock(call, lock).acquire()) \
  R(int, shmem, , _test_lock, (long* lock), !Lock(call, lock).try_acquire()) \
  R(void, shmem, , _clear_lock, (long* lock), Lock(call, lock).release()) \
  \
  R(void, shmem, , _barrier_all, (void), \
      synchronize(Library{}, call, TeamHandle::kWorld, Collective::kBarrier)) \
  R(void, shmem, , _sync_all, (void), \
      synchronize(Library{}, call, TeamHandle::kWorld, Collective::kSync)) \
  R(int, shmem, , _team_sync, (shmem_team_t team), sync_team(call, unwrap(team))) \
  \
  ANYSHMEM_C_GENERIC_ROUTINES(R) ANYSHMEM_C_TYPED_ROUTINES(R, _ALIASES) \
  ANYSHMEM_C_CONTIGUOUS(R, void, , mem, 1) ANYSHMEM_C_MOVING_IN_TEAM(R, void, , mem, 1) \
  ANYSHMEM_C_ARRAYS(R, void, , 8, 1) ANYSHMEM_C_ARRAYS(R, void, , 16, 2) \
  ANYSHMEM_C_ARRAYS(R, void, , 32, 4) ANYSHMEM_C_ARRAYS(R, void, , 64, 8) \
  ANYSHMEM_C_ARRAYS(R, void, , 128, 16) \
  \
  /* The rest is deprecated. */ \
  R(void, shmem, , _barrier, (ANYSHMEM_C_SET_PARAMETERS, long* pSync), \
      synchronize(Library{}, call, ANYSHMEM_C_SET, Collective::kBarrier)) \
  R(void, shmem, , _sync, (ANYSHMEM_C_SET_PARAMETERS, long* pSync), \
      synchronize(Library{}, call, ANYSHMEM_C_SET, Collective::kSync)) \
  ANYSHMEM_C_MOVING_IN_SET(R, 32) ANYSHMEM_C_MOVING_IN_SET(R, 64) \
  ANYSHMEM_C_REDUCTIONS(R, ANYSHMEM_C_TO_ALL, \
      ANYSHMEM_C_SET_BITWISE_TYPES, ANYSHMEM_C_SET_ORDERED_TYPES, ANYSHMEM_C_SET_SUM_TYPES) \
  R(void, start_pes, , , (int npes), start_until_exit(call)) \
  R(int, _my_pe, , , (void), rank_in_context(Library{}, call).rank) \
  R(int, _num_pes, , , (void), rank_in_context(Library{}, call).size) \
  R(void*, shmalloc, , , (size_t size), host::allocate(call, size, 1, 1, false)) \
  R(void*, shmemalign, , , (size_t alignment, size_t size), \
      host::allocate(call, size, 1, alignment, false)) \
  R(void*, shrealloc, , , (void* ptr, size_t size), reallocate(call, ptr, size)) \
  R(void, shfree, , , (void* ptr), host::release(call, ptr))

// The routines of <shmemx.h>.
#define ANYSHMEM_C_FLOAT_ADD(R, T, n) \
  R(void, shmemx, n, _atomic_add, (T* dest, T value, int pe), \
      update_one<void, AtomicOp::kAdd>(call, dest, pe, value)) \
  R(T, shmemx, n, _atomic_fetch_add, (T* dest, T value, int pe), \
      update_one<T, AtomicOp::kAdd>(call, dest, pe, value))
#define ANYSHMEM_C_EXTENSIONS(R) ANYSHMEM_REAL(ANYSHMEM_C_FLOAT_ADD, R)
// clang-format on
