// NVSHMEM's names for the families of calls, and the types for which it has each.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <anyshmem/detail/base/warpgroup.hpp>
#include <anyshmem/detail/typed/communication.hpp>
#include <anyshmem/detail/typed/group_calls.hpp>
#include <anyshmem/detail/typed/typed_streams.hpp>
#include <anyshmem/nvshmem/numbers.hpp>

// clang-format off
#define ANYSHMEM_NV_THREAD(ctx, n, name) nvshmem##n##name
#define ANYSHMEM_NV_WAVE(ctx, n, name) nvshmemx##n##name##_warp
#define ANYSHMEM_NV_WORKGROUP(ctx, n, name) nvshmemx##n##name##_block
#define ANYSHMEM_NV_STREAM(ctx, n, name) nvshmemx##n##name##_on_stream
#define ANYSHMEM_NV_TEAM nvshmem_team_t
#define ANYSHMEM_NV_COUNT std::size_t
#define ANYSHMEM_NV_READ
#define ANYSHMEM_NV_INLINES true  // Its programs are all relocatable, and allow for large collectives.
#define ANYSHMEM_NV_NBI kAtOwnQuiet
#define ANYSHMEM_NV_TEAM_OF detail::nvshmem::team_of
#define ANYSHMEM_NV_CMP_OF detail::nvshmem::comparison_of
#define ANYSHMEM_NV_SIGNAL_OF detail::nvshmem::signal_of

// A second dialect has the extensions that one thread calls.
#define ANYSHMEM_NVX_THREAD(ctx, n, name) nvshmemx##n##name
#define ANYSHMEM_NVX_WAVE ANYSHMEM_NV_WAVE
#define ANYSHMEM_NVX_WORKGROUP ANYSHMEM_NV_WORKGROUP
#define ANYSHMEM_NVX_NBI ANYSHMEM_NV_NBI
#define ANYSHMEM_NVX_SIGNAL_OF ANYSHMEM_NV_SIGNAL_OF

/// The form of the calls that name a queue pair last. All share one ring here, so it is not read.
#define ANYSHMEM_NV_ON_QP(D, L, N, type, n, head, name, parameters, ...) \
  ANYSHMEM_PLAIN(D, L, N, type, _qp##n, head, name, (ANYSHMEM_LIST parameters, nvshmemx_qp_handle_t), __VA_ARGS__)

/// Applies a family X, or a scope's macro and a family, to this dialect.
#define ANYSHMEM_NV(X, ...) X(ANYSHMEM_NV, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, __VA_ARGS__)
#define ANYSHMEM_NV_SCOPES(X, ...) ANYSHMEM_SCOPES(X, ANYSHMEM_NV, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, __VA_ARGS__)
#define ANYSHMEM_NV_FOR(TYPES, X) ANYSHMEM_NV_##TYPES(X, ANYSHMEM_NV, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION)
/// A call that is in no family.
#define ANYSHMEM_NV_CALL(head, name, parameters, ...) \
  ANYSHMEM_C_FUNCTION(void, head, name, parameters, , detail::Context::kDefault, __VA_ARGS__)

#define ANYSHMEM_NV_BITWISE_TYPES(...) \
  ANYSHMEM_UNSIGNED(__VA_ARGS__) ANYSHMEM_SIZED_SIGNED(__VA_ARGS__) ANYSHMEM_SIZED_UNSIGNED(__VA_ARGS__)
#define ANYSHMEM_NV_INTEGER_TYPES(...) \
  ANYSHMEM_NV_BITWISE_TYPES(__VA_ARGS__) ANYSHMEM_SIGNED(__VA_ARGS__) ANYSHMEM_SIZES(__VA_ARGS__)
#define ANYSHMEM_NV_REAL_TYPES(X, ...) ANYSHMEM_REAL(X, __VA_ARGS__) X(__VA_ARGS__, __half, _half)
#define ANYSHMEM_NV_WAIT_TYPES(...) ANYSHMEM_NV_INTEGER_TYPES(__VA_ARGS__) ANYSHMEM_SHORTS(__VA_ARGS__)
#define ANYSHMEM_NV_BITRED_TYPES(X, ...) ANYSHMEM_NV_BITWISE_TYPES(X, __VA_ARGS__) \
  ANYSHMEM_SIZED_NARROW(X, __VA_ARGS__) X(__VA_ARGS__, size_t, _size) \
  X(__VA_ARGS__, unsigned char, _uchar) X(__VA_ARGS__, unsigned short, _ushort)
#define ANYSHMEM_NV_RED_TYPES(X, ...) ANYSHMEM_NV_BITRED_TYPES(X, __VA_ARGS__) \
  ANYSHMEM_SIGNED(X, __VA_ARGS__) ANYSHMEM_NV_REAL_TYPES(X, __VA_ARGS__) X(__VA_ARGS__, short, _short) \
  X(__VA_ARGS__, char, _char) X(__VA_ARGS__, signed char, _schar) X(__VA_ARGS__, ANYSHMEM_BFLOAT16, _bfloat16)
#define ANYSHMEM_NV_RMA_TYPES(X, ...) ANYSHMEM_NV_RED_TYPES(X, __VA_ARGS__) X(__VA_ARGS__, ptrdiff_t, _ptrdiff)

#define ANYSHMEM_NV_COPIES(D, F, L, type, n, s) \
  ANYSHMEM_SCOPES(ANYSHMEM_COPIES, D, F, L, type, n, s, int) ANYSHMEM_COPIES_ON_STREAM(D, F, L, type, n, s)
#define ANYSHMEM_NV_TRANSFERS(...) ANYSHMEM_TRANSFERS(__VA_ARGS__) ANYSHMEM_TRANSFERS_ON_STREAM(__VA_ARGS__)
#define ANYSHMEM_NV_STRIDED(...) ANYSHMEM_STRIDED_AS(__VA_ARGS__) ANYSHMEM_STRIDED_ON_STREAM(__VA_ARGS__)
#define ANYSHMEM_NV_TYPED(D, F, L, type, n) ANYSHMEM_RMA_READING(kSynchronized, D, F, L, type, n) \
  ANYSHMEM_VALUES_ON_STREAM(D, F, L, type, n) ANYSHMEM_TRANSFERS_ON_STREAM(D, F, L, type, n, ) \
  ANYSHMEM_NV_STRIDED(D, F, L, type, n, ) ANYSHMEM_NV_COPIES(D, F, L, type, n, ) \
  ANYSHMEM_RMA_READING(kSynchronized, ANYSHMEM_NVX, ANYSHMEM_NV_ON_QP, L, type, n)

/// The calls whose names give the bits of an element take `void*`. Each form supplies a type.
#define ANYSHMEM_NV_SIZED(bits) \
  ANYSHMEM_NV_TRANSFERS(ANYSHMEM_NV, ANYSHMEM_NV_OF_##bits, ANYSHMEM_C_FUNCTION, void, , bits) \
  ANYSHMEM_NV_STRIDED(ANYSHMEM_NV, ANYSHMEM_NV_OF_##bits, ANYSHMEM_C_FUNCTION, void, , bits)
#define ANYSHMEM_NV_OF_8(D, L, N, type, ...) ANYSHMEM_PLAIN(D, L, N, uint8_t, __VA_ARGS__)
#define ANYSHMEM_NV_OF_16(D, L, N, type, ...) ANYSHMEM_PLAIN(D, L, N, uint16_t, __VA_ARGS__)
#define ANYSHMEM_NV_OF_32(D, L, N, type, ...) ANYSHMEM_PLAIN(D, L, N, uint32_t, __VA_ARGS__)
#define ANYSHMEM_NV_OF_64(D, L, N, type, ...) ANYSHMEM_PLAIN(D, L, N, uint64_t, __VA_ARGS__)
#define ANYSHMEM_NV_OF_128(D, L, N, type, ...) ANYSHMEM_PLAIN(D, L, N, detail::Vector, __VA_ARGS__)

#define ANYSHMEM_NV_REDUCTION(...) \
  ANYSHMEM_SCOPES(ANYSHMEM_REDUCTION, __VA_ARGS__) ANYSHMEM_REDUCTION_ON_STREAM(__VA_ARGS__)
#define ANYSHMEM_NV_REDUCTIONS(...) ANYSHMEM_NV_REDUCTION(__VA_ARGS__, _reduce, kReduce) \
  ANYSHMEM_NV_REDUCTION(__VA_ARGS__, _reducescatter, kReduceScatter)
#define ANYSHMEM_NV_ARITHMETIC(...) ANYSHMEM_ARITHMETIC(ANYSHMEM_NV_REDUCTIONS, __VA_ARGS__)
#define ANYSHMEM_NV_BITWISE(...) ANYSHMEM_BITWISE(ANYSHMEM_NV_REDUCTIONS, __VA_ARGS__)
#define ANYSHMEM_NV_FLOAT_ADD(D, ...) ANYSHMEM_UPDATES(ANYSHMEM_NVX, __VA_ARGS__, _add, kAdd)

#define ANYSHMEM_NV_SYNCS(name, all, kind, function) \
  ANYSHMEM_NV_SCOPES(ANYSHMEM_WORLD_SYNC, all, kind) ANYSHMEM_NV_SCOPES(ANYSHMEM_TEAM_SYNC_GIVING, name, kind, int) \
  ANYSHMEM_NV(ANYSHMEM_ON_STREAM, void, , void, all, (), function, detail::TeamHandle::kWorld) \
  ANYSHMEM_NV(ANYSHMEM_ON_STREAM, void, , int, name, (nvshmem_team_t team,), \
      members, ANYSHMEM_NV_TEAM_OF(team), detail::Collective::kind)
#define nvshmem_sync nvshmem_team_sync

#define ANYSHMEM_NV_ORDER(N, side, G, D, name, opcode) \
  ANYSHMEM_NV_CALL(side void, N(, , name), (), detail::order_group(G{}, call, detail::Opcode::opcode, nullptr))
#define ANYSHMEM_NV_ORDER_QP(N, side, G, D, name, opcode) \
  ANYSHMEM_NV_CALL(side void, N(, _qp, name), (int pe, nvshmemx_qp_handle_t*, int), \
      detail::order_group(G{}, call, detail::Opcode::opcode, pe == NVSHMEMX_PE_ALL ? nullptr : &pe))
#define ANYSHMEM_NV_FLUSH(N, side, G, D, name) \
  ANYSHMEM_NV_CALL(side void, N(, , name), (), detail::release_sources(G{}, call))
#define ANYSHMEM_NV_SIGNAL(D, F, L, name) \
  F(D, L, D##_THREAD, void, , ANYSHMEM_INLINE void, name, (uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), \
      detail::update_signal(call, {sig_addr, signal, D##_SIGNAL_OF(sig_op)}, pe))

namespace anyshmem::nvshmem_names {

ANYSHMEM_NV_FOR(RMA_TYPES, ANYSHMEM_NV_TYPED)
ANYSHMEM_NV(ANYSHMEM_NV_TRANSFERS, void, , mem)
ANYSHMEM_NV(ANYSHMEM_NV_COPIES, void, , mem)
ANYSHMEM_NV_SIZED(8) ANYSHMEM_NV_SIZED(16) ANYSHMEM_NV_SIZED(32) ANYSHMEM_NV_SIZED(64) ANYSHMEM_NV_SIZED(128)

ANYSHMEM_NV_FOR(INTEGER_TYPES, ANYSHMEM_EXTENDED_ATOMICS)
ANYSHMEM_NV_FOR(INTEGER_TYPES, ANYSHMEM_STANDARD_ATOMICS)
ANYSHMEM_NV_FOR(BITWISE_TYPES, ANYSHMEM_BITWISE_ATOMICS)
ANYSHMEM_NV_FOR(REAL_TYPES, ANYSHMEM_EXTENDED_ATOMICS)
ANYSHMEM_NV_FOR(REAL_TYPES, ANYSHMEM_NV_FLOAT_ADD)

ANYSHMEM_NV_FOR(WAIT_TYPES, ANYSHMEM_WAITS)
ANYSHMEM_NV_FOR(WAIT_TYPES, ANYSHMEM_WAITS_ON_STREAM)
ANYSHMEM_SIGNAL_WAITS(ANYSHMEM_NV, ANYSHMEM_C_FUNCTION)
ANYSHMEM_NV(ANYSHMEM_ON_STREAM, void, , void, _signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t value,),
    wait, sig_addr, ANYSHMEM_NV_CMP_OF(cmp), value)

ANYSHMEM_NV_SIGNAL(ANYSHMEM_NVX, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, _signal_op)
ANYSHMEM_NV_SIGNAL(ANYSHMEM_NVX, ANYSHMEM_NV_ON_QP, ANYSHMEM_C_FUNCTION, _signal_op)
ANYSHMEM_NV(ANYSHMEM_ON_STREAM, void, , void, _signal_op, (uint64_t* sig_addr, uint64_t signal, int sig_op, int pe,),
    update_signal, {sig_addr, signal, ANYSHMEM_NV_SIGNAL_OF(sig_op)}, pe)
/// NVSHMEM no longer has this one, but PETSc calls it.
ANYSHMEM_SIGNAL_UPDATE(ANYSHMEM_NVX, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, _uint64_signal, kSet)

ANYSHMEM_SCOPES(ANYSHMEM_NV_ORDER, ANYSHMEM_NV, _fence, kFence)
ANYSHMEM_SCOPES(ANYSHMEM_NV_ORDER, ANYSHMEM_NV, _quiet, kQuiet)
ANYSHMEM_SCOPES(ANYSHMEM_NV_ORDER_QP, ANYSHMEM_NVX, _fence, kFence)
ANYSHMEM_SCOPES(ANYSHMEM_NV_ORDER_QP, ANYSHMEM_NVX, _quiet, kQuiet)
ANYSHMEM_SCOPES(ANYSHMEM_NV_FLUSH, ANYSHMEM_NVX, _flush)
ANYSHMEM_NV_CALL(static inline void, nvshmemx_quiet_on_stream, (hipStream_t stream),
    detail::host::quiet_on_stream(call, ANYSHMEM_STREAM))
ANYSHMEM_NV_CALL(static inline void, nvshmemx_flush_on_stream, (hipStream_t stream),
    detail::state().all_direct ? void() : detail::host::quiet_on_stream(call, ANYSHMEM_STREAM))

ANYSHMEM_NV_SYNCS(_barrier, _barrier_all, kBarrier, barrier)
ANYSHMEM_NV_SYNCS(_team_sync, _sync_all, kSync, sync)
ANYSHMEM_NV_CALL(ANYSHMEM_DEVICE_INLINE int, nvshmemx_barrier_warpgroup, (nvshmem_team_t team),
    detail::synchronize(detail::Warpgroup{}, call, ANYSHMEM_NV_TEAM_OF(team), detail::Collective::kBarrier))
ANYSHMEM_NV_FOR(RED_TYPES, ANYSHMEM_NV_ARITHMETIC)
ANYSHMEM_NV_FOR(BITRED_TYPES, ANYSHMEM_NV_BITWISE)
ANYSHMEM_NV_CALL(ANYSHMEM_DEVICE_INLINE int, nvshmemx_double2_maxloc_reduce_block,
    (nvshmem_team_t team, double2* dest, const double2* source, std::size_t nreduce),
    detail::reduce(detail::Workgroup{}, call, ANYSHMEM_NV_TEAM_OF(team), detail::Reduce<detail::Located>{
        detail::Collective::kReduce, detail::Reduction::kMax, reinterpret_cast<detail::Located*>(dest),
        reinterpret_cast<const detail::Located*>(source), nreduce}))

}  // namespace anyshmem::nvshmem_names
// clang-format on

// The names are made inside anyshmem, where their bodies find the core.
using namespace anyshmem::nvshmem_names;  // NOLINT(google-build-using-namespace)
