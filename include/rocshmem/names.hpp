// rocSHMEM's names for the families of calls, and the types for which it has each.
#pragma once

#include <anyshmem/detail/typed/communication.hpp>
#include <anyshmem/detail/typed/streams.hpp>
#include <rocshmem/types.hpp>

// clang-format off
#define ANYSHMEM_ROC_THREAD(ctx, n, name) rocshmem##ctx##n##name
#define ANYSHMEM_ROC_WAVE(ctx, n, name) rocshmem##ctx##n##name##_wave
#define ANYSHMEM_ROC_WORKGROUP(ctx, n, name) rocshmem##ctx##n##name##_wg
#define ANYSHMEM_ROC_STREAM(ctx, n, name) rocshmem##ctx##n##name##_on_stream
#define ANYSHMEM_ROC_TEAM rocshmem_team_t
#define ANYSHMEM_ROC_CTX rocshmem_ctx_t
#define ANYSHMEM_ROC_READ const
#define ANYSHMEM_ROC_CMP_OF(cmp) cmp
#define ANYSHMEM_ROC_SIGNAL_OF(op) op
#define ANYSHMEM_ROC_INLINES false
#define ANYSHMEM_ROC_NBI kAtQuiet

#define ANYSHMEM_ROC_RMA_TYPES(X, ...) ANYSHMEM_SIGNED(X, __VA_ARGS__) ANYSHMEM_UNSIGNED(X, __VA_ARGS__) \
  ANYSHMEM_REAL(X, __VA_ARGS__) ANYSHMEM_SHORTS(X, __VA_ARGS__) ANYSHMEM_CHARS(X, __VA_ARGS__) \
  X(__VA_ARGS__, uint64_t, _uint64)
#define ANYSHMEM_ROC_BITWISE_TYPES(X, ...) ANYSHMEM_UNSIGNED(X, __VA_ARGS__) \
  ANYSHMEM_SIZED_SIGNED(X, __VA_ARGS__) ANYSHMEM_SIZED_UNSIGNED(X, __VA_ARGS__)
#define ANYSHMEM_ROC_STANDARD_TYPES(...) \
  ANYSHMEM_ROC_BITWISE_TYPES(__VA_ARGS__) ANYSHMEM_SIGNED(__VA_ARGS__) ANYSHMEM_SIZES(__VA_ARGS__)
#define ANYSHMEM_ROC_EXTENDED_TYPES(...) ANYSHMEM_ROC_STANDARD_TYPES(__VA_ARGS__) ANYSHMEM_REAL(__VA_ARGS__)
#define ANYSHMEM_ROC_INTEGER_TYPES(X, ...) ANYSHMEM_SIGNED(X, __VA_ARGS__) X(__VA_ARGS__, short, _short)
#define ANYSHMEM_ROC_NUMBER_TYPES(X, ...) ANYSHMEM_ROC_INTEGER_TYPES(X, __VA_ARGS__) \
  ANYSHMEM_REAL(X, __VA_ARGS__) X(__VA_ARGS__, __half, _half) X(__VA_ARGS__, ANYSHMEM_BFLOAT16, _bfloat16)

/// rocSHMEM has these for puts and gets alone.
#define ANYSHMEM_ROC_MORE_RMA_TYPES(X, ...) ANYSHMEM_SIZED_NARROW(X, __VA_ARGS__) \
  ANYSHMEM_SIZED_SIGNED(X, __VA_ARGS__) ANYSHMEM_SIZES(X, __VA_ARGS__) X(__VA_ARGS__, uint32_t, _uint32)

/// Makes a family for a set of types, and its generic forms, such as rocshmem_put<T>.
#define ANYSHMEM_ROC_FOR(TYPES, X, F) X(ANYSHMEM_ROC, F, ANYSHMEM_GENERIC, T, ) \
  ANYSHMEM_ROC_##TYPES(X, ANYSHMEM_ROC, F, ANYSHMEM_ROC_LINKAGE)

#define ANYSHMEM_ROC_BY_THREAD(X, ...) X(ANYSHMEM_ROC_THREAD, ANYSHMEM_INLINE, detail::Caller, __VA_ARGS__)
#define ANYSHMEM_ROC_BY_WAVE(X, ...) X(ANYSHMEM_ROC_WAVE, ANYSHMEM_DEVICE_INLINE, detail::Wave, __VA_ARGS__)
#define ANYSHMEM_ROC_BY_WORKGROUP(X, ...) \
  X(ANYSHMEM_ROC_WORKGROUP, ANYSHMEM_DEVICE_INLINE, detail::Workgroup, __VA_ARGS__)

// Older programs put `wg` before the verb, and have collectives of the host on active sets.
#define ANYSHMEM_ROC_OLD(ctx, n, name) rocshmem##ctx##n##_wg##name
#define ANYSHMEM_ROC_BY_OLD_NAME(X, ...) \
  X(ANYSHMEM_ROC_OLD, ANYSHMEM_DEVICE_INLINE, detail::Workgroup, __VA_ARGS__)
#define ANYSHMEM_ROC_SET detail::host::active_set(call, pe_start, log_pe_stride, pe_size, p_sync)

#define ANYSHMEM_ROC_COPIES(D, F, L, type, n, s) \
  ANYSHMEM_ROC_BY_THREAD(ANYSHMEM_COPIES, D, ANYSHMEM_ON_CTX, L, type, n, s, void) \
  ANYSHMEM_ROC_BY_WAVE(ANYSHMEM_COPIES, D, F, L, type, n, s, ANYSHMEM_ROC_WAVE_RESULT) \
  ANYSHMEM_ROC_BY_WORKGROUP(ANYSHMEM_COPIES, D, F, L, type, n, s, void)
#define ANYSHMEM_ROC_TYPED_COPIES(D, F, L, type, n) ANYSHMEM_ROC_COPIES(D, F, L, type, n, ) \
  ANYSHMEM_SCOPES(ANYSHMEM_ALLTOALLV, D, ANYSHMEM_ON_CTX, L, type, n) \
  ANYSHMEM_ROC_BY_WORKGROUP(ANYSHMEM_ALLTOALLV, D, ANYSHMEM_PLAIN, L, type, n) \
  ANYSHMEM_ROC_BY_OLD_NAME(ANYSHMEM_COPIES, D, ANYSHMEM_ON_CTX, L, type, n, , void) \
  ANYSHMEM_ON_CTX(D, L##_ON_HOST, D##_THREAD, type, n, inline void, _broadcast, (type* dest, \
      const type* source, D##_COUNT nelems, int pe_root, int pe_start, int log_pe_stride, int pe_size, \
      long* p_sync), void(detail::copy_collective(detail::Library{}, call, ANYSHMEM_ROC_SET, \
          {detail::Collective::kBroadcast, dest, source, detail::bytes_in<T>(nelems), pe_root, true})))

#define ANYSHMEM_ROC_REDUCTIONS(D, F, L, type, n, op) \
  ANYSHMEM_SCOPES(ANYSHMEM_REDUCTION, D, F, L, type, n, op, _reduce, kReduce) \
  ANYSHMEM_SCOPES(ANYSHMEM_REDUCTION, D, F, L, type, n, op, _reduce_scatter, kReduceScatter) \
  ANYSHMEM_REDUCTION_ON_STREAM(D, ANYSHMEM_TWINS, L, type, n, op, _reduce, kReduce) \
  ANYSHMEM_ROC_BY_OLD_NAME(ANYSHMEM_REDUCTION, D, F, L, type, n, op, _reduce, kReduce) \
  F(D, L##_ON_HOST, D##_THREAD, type, n, inline void, _to_all, (type* dest, const type* source, \
      D##_COUNT nreduce, int pe_start, int log_pe_stride, int pe_size, \
      [[maybe_unused]] detail::Value<type>* p_wrk, long* p_sync), \
      void(detail::reduce(detail::Library{}, call, ANYSHMEM_ROC_SET, ANYSHMEM_REDUCTION_OF(kReduce, op))))
#define ANYSHMEM_ROC_ARITHMETIC(...) ANYSHMEM_ARITHMETIC(ANYSHMEM_ROC_REDUCTIONS, __VA_ARGS__)
#define ANYSHMEM_ROC_BITWISE(...) ANYSHMEM_BITWISE(ANYSHMEM_ROC_REDUCTIONS, __VA_ARGS__)

/// A call that only rocSHMEM has.
#define ANYSHMEM_ROC_CALL(F, ...) \
  F(ANYSHMEM_ROC, ANYSHMEM_ROC_FUNCTION, ANYSHMEM_ROC_THREAD, void, , __VA_ARGS__)
#define ANYSHMEM_CALL(head, name, parameters, ...) \
  ANYSHMEM_ROC_FUNCTION(void, head, rocshmem_##name, parameters, , detail::Context::kDefault, __VA_ARGS__)
#define ANYSHMEM_ROC_SYNC(SCOPE, X, F, ...) SCOPE(X, ANYSHMEM_ROC, F, ANYSHMEM_ROC_LINKAGE, __VA_ARGS__)

namespace anyshmem::rocshmem_names {

ANYSHMEM_TRANSFERS(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_LINKAGE, void, , mem)
ANYSHMEM_ROC_FOR(RMA_TYPES, ANYSHMEM_RMA, ANYSHMEM_TWINS)
ANYSHMEM_ROC_MORE_RMA_TYPES(ANYSHMEM_RMA, ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_LINKAGE)
#if defined(ANYSHMEM_AS_ROCSHMEM)
ANYSHMEM_RMA(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_LINKAGE, __half, _half)
ANYSHMEM_RMA(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_LINKAGE, ANYSHMEM_BFLOAT16, _bfloat16)
#else
// These two types may be incomplete, so the signatures name them only through T.
#define ANYSHMEM_ROC_HALF(type, ...) ANYSHMEM_TEMPLATE(__half, __VA_ARGS__)
#define ANYSHMEM_ROC_BFLOAT16(type, ...) ANYSHMEM_TEMPLATE(ANYSHMEM_BFLOAT16, __VA_ARGS__)
ANYSHMEM_RMA(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_HALF, detail::Value<T>, _half)
ANYSHMEM_RMA(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_BFLOAT16, detail::Value<T>, _bfloat16)
#endif
ANYSHMEM_ROC_FOR(EXTENDED_TYPES, ANYSHMEM_EXTENDED_ATOMICS, ANYSHMEM_TWINS)
ANYSHMEM_ROC_FOR(STANDARD_TYPES, ANYSHMEM_STANDARD_ATOMICS, ANYSHMEM_TWINS)
ANYSHMEM_ROC_FOR(BITWISE_TYPES, ANYSHMEM_BITWISE_ATOMICS, ANYSHMEM_TWINS)
ANYSHMEM_ROC_FOR(RMA_TYPES, ANYSHMEM_WAITS, ANYSHMEM_PLAIN)
ANYSHMEM_SIGNAL_WAITS(ANYSHMEM_ROC, ANYSHMEM_ROC_LINKAGE)
ANYSHMEM_SIGNAL_UPDATES(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_LINKAGE)

ANYSHMEM_ORDERING(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_FUNCTION)
ANYSHMEM_TWINS_NULLARY(ANYSHMEM_ROC, ANYSHMEM_FUNCTION, ANYSHMEM_ROC_THREAD, void, ANYSHMEM_INLINE void,
    _threadfence_system, (void(call), detail::device::fence_all(false)))
ANYSHMEM_ROC_CALL(ANYSHMEM_TWINS, ANYSHMEM_INLINE void, _pe_quiet, (const int* target_pes, std::size_t npes),
    detail::order_pes(detail::Caller{}, call, detail::Opcode::kQuiet, target_pes, npes))
ANYSHMEM_ROC_CALL(ANYSHMEM_PLAIN, ANYSHMEM_INLINE void*, _ptr, (const void* dest, int pe),
    detail::peer_pointer(detail::Caller{}, call, dest, pe))

ANYSHMEM_ROC_SYNC(ANYSHMEM_SCOPES, ANYSHMEM_WORLD_SYNC, ANYSHMEM_TWINS, _sync_all, kSync)
ANYSHMEM_ROC_SYNC(ANYSHMEM_SCOPES, ANYSHMEM_WORLD_SYNC, ANYSHMEM_TWINS, _barrier_all, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_SCOPES, ANYSHMEM_TEAM_SYNC, ANYSHMEM_TWINS, _sync, kSync)
ANYSHMEM_ROC_SYNC(ANYSHMEM_SCOPES, ANYSHMEM_TEAM_SYNC, ANYSHMEM_ON_CTX, _barrier, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_THREAD, ANYSHMEM_TEAM_SYNC, ANYSHMEM_PLAIN, _team_sync, kSync)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_THREAD, ANYSHMEM_TEAM_SYNC, ANYSHMEM_PLAIN, _barrier, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_WAVE, ANYSHMEM_WORLD_SYNC, ANYSHMEM_PLAIN, _barrier, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_WORKGROUP, ANYSHMEM_WORLD_SYNC, ANYSHMEM_PLAIN, _barrier, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_OLD_NAME, ANYSHMEM_WORLD_SYNC, ANYSHMEM_TWINS, _sync_all, kSync)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_OLD_NAME, ANYSHMEM_WORLD_SYNC, ANYSHMEM_TWINS, _barrier_all, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_OLD_NAME, ANYSHMEM_TEAM_SYNC, ANYSHMEM_TWINS, _team_sync, kSync)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_OLD_NAME, ANYSHMEM_TEAM_SYNC, ANYSHMEM_TWINS, _team_barrier, kBarrier)

ANYSHMEM_ROC_COPIES(ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_LINKAGE, void, , mem)
ANYSHMEM_ROC_FOR(RMA_TYPES, ANYSHMEM_ROC_TYPED_COPIES, ANYSHMEM_TWINS)
ANYSHMEM_ROC_FOR(NUMBER_TYPES, ANYSHMEM_ROC_ARITHMETIC, ANYSHMEM_ON_CTX)
ANYSHMEM_ROC_FOR(INTEGER_TYPES, ANYSHMEM_ROC_BITWISE, ANYSHMEM_ON_CTX)
ANYSHMEM_STREAM_CALLS(ANYSHMEM_ROC, ANYSHMEM_FUNCTION)

// These are second forms of names above. On AMD's compiler a reference binds to the host's form of
// an overloaded name, and programs count on that. So rocSHMEM's own declarations keep the second
// forms apart, where only a call finds them.
#if defined(ANYSHMEM_AS_ROCSHMEM)
namespace anyshmem_overloads {
using rocshmem_names::rocshmem_barrier, rocshmem_names::rocshmem_barrier_wave,
    rocshmem_names::rocshmem_barrier_wg, rocshmem_names::rocshmem_ctx_fence, rocshmem_names::rocshmem_fence;
#endif
ANYSHMEM_ROC_CALL(ANYSHMEM_TWINS, ANYSHMEM_INLINE void, _fence, (int pe),
    detail::order_pes(detail::Caller{}, call, detail::Opcode::kFence, &pe, 1))
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_THREAD, ANYSHMEM_WORLD_SYNC, ANYSHMEM_PLAIN, _barrier, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_WAVE, ANYSHMEM_TEAM_SYNC, ANYSHMEM_PLAIN, _barrier, kBarrier)
ANYSHMEM_ROC_SYNC(ANYSHMEM_ROC_BY_WORKGROUP, ANYSHMEM_TEAM_SYNC, ANYSHMEM_PLAIN, _barrier, kBarrier)
#if defined(ANYSHMEM_AS_ROCSHMEM)
}  // namespace anyshmem_overloads
#endif

}  // namespace anyshmem::rocshmem_names

#if defined(ANYSHMEM_AS_ROCSHMEM)
namespace anyshmem_overloads = anyshmem::rocshmem_names::anyshmem_overloads;
#define rocshmem_fence(...) anyshmem_overloads::rocshmem_fence(__VA_ARGS__)
#define rocshmem_ctx_fence(...) anyshmem_overloads::rocshmem_ctx_fence(__VA_ARGS__)
#define rocshmem_barrier(...) anyshmem_overloads::rocshmem_barrier(__VA_ARGS__)
#define rocshmem_barrier_wave(...) anyshmem_overloads::rocshmem_barrier_wave(__VA_ARGS__)
#define rocshmem_barrier_wg(...) anyshmem_overloads::rocshmem_barrier_wg(__VA_ARGS__)
#endif
// clang-format on
