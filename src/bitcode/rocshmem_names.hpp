// The C names of rocSHMEM's device library, all on the default context.
#pragma once

// NOLINTBEGIN(misc-definitions-in-headers): this is a part of library.hip.
// clang-format off
#define ANYSHMEM_BC_THREAD ANYSHMEM_ROC_THREAD
#define ANYSHMEM_BC_WAVE ANYSHMEM_ROC_WAVE
#define ANYSHMEM_BC_WORKGROUP ANYSHMEM_ROC_WORKGROUP
#define ANYSHMEM_BC_TEAM int
#define ANYSHMEM_BC_COUNT int
#define ANYSHMEM_BC_TEAM_OF(team) (team == 0 ? detail::TeamHandle::kWorld : detail::TeamHandle::kInvalid)
#define ANYSHMEM_BC_CMP_OF(cmp) cmp
#define ANYSHMEM_BC_SIGNAL_OF(op) op
#define ANYSHMEM_BC_FORM ANYSHMEM_BC, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION

#define ANYSHMEM_BC_RMA_TYPES(X, ...) ANYSHMEM_SIGNED(X, __VA_ARGS__) ANYSHMEM_UNSIGNED(X, __VA_ARGS__) \
  ANYSHMEM_REAL(X, __VA_ARGS__) ANYSHMEM_SHORTS(X, __VA_ARGS__) ANYSHMEM_CHARS(X, __VA_ARGS__) \
  X(__VA_ARGS__, int64_t, _int64) X(__VA_ARGS__, uint64_t, _uint64)
#define ANYSHMEM_BC_NUMBER_TYPES(X, ...) \
  ANYSHMEM_SIGNED(X, __VA_ARGS__) ANYSHMEM_REAL(X, __VA_ARGS__) X(__VA_ARGS__, short, _short)

#define ANYSHMEM_BC_REDUCTION(D, F, L, type, n, op) ANYSHMEM_REDUCTION(D##_WORKGROUP, \
  ANYSHMEM_DEVICE_INLINE, detail::Workgroup, D, F, L, type, n, op, _reduce, kReduce)
#define ANYSHMEM_BC_REDUCTIONS(...) ANYSHMEM_ARITHMETIC(ANYSHMEM_BC_REDUCTION, __VA_ARGS__)

#define ANYSHMEM_BC_CALL(result, name, parameters, ...) ANYSHMEM_C_FUNCTION(void, \
  ANYSHMEM_INLINE result, rocshmem_##name, parameters, , detail::Context::kDefault, __VA_ARGS__)

namespace anyshmem::bitcode {

ANYSHMEM_TRANSFERS(ANYSHMEM_BC, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, void, , mem)
ANYSHMEM_BC_RMA_TYPES(ANYSHMEM_RMA, ANYSHMEM_BC_FORM)
ANYSHMEM_BC_RMA_TYPES(ANYSHMEM_WAITS, ANYSHMEM_BC_FORM)
ANYSHMEM_ROC_EXTENDED_TYPES(ANYSHMEM_EXTENDED_ATOMICS, ANYSHMEM_BC_FORM)
ANYSHMEM_ROC_STANDARD_TYPES(ANYSHMEM_STANDARD_ATOMICS, ANYSHMEM_BC_FORM)
ANYSHMEM_ROC_BITWISE_TYPES(ANYSHMEM_BITWISE_ATOMICS, ANYSHMEM_BC_FORM)
ANYSHMEM_BC_NUMBER_TYPES(ANYSHMEM_BC_REDUCTIONS, ANYSHMEM_BC_FORM)
ANYSHMEM_SIGNAL_WAITS(ANYSHMEM_BC, ANYSHMEM_C_FUNCTION)
ANYSHMEM_ORDERING(ANYSHMEM_BC, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION)

ANYSHMEM_SCOPES(ANYSHMEM_WORLD_SYNC, ANYSHMEM_BC, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, _sync_all, kSync)
ANYSHMEM_SCOPES(ANYSHMEM_WORLD_SYNC, ANYSHMEM_BC, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, _barrier_all, kBarrier)
ANYSHMEM_SCOPES(ANYSHMEM_WORLD_SYNC, ANYSHMEM_BC, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, _barrier, kBarrier)

ANYSHMEM_BC_CALL(int, my_pe, (), detail::rank_in_context(detail::Thread{}, call).rank)
ANYSHMEM_BC_CALL(int, n_pes, (), detail::rank_in_context(detail::Thread{}, call).size)
ANYSHMEM_BC_CALL(void*, ptr, (const void* dest, int pe), detail::peer_pointer(detail::Thread{}, call, dest, pe))
ANYSHMEM_BC_CALL(void, query_thread, (int* provided),
    (void(call), void(*provided = rocshmem_names::ROCSHMEM_THREAD_MULTIPLE)))
ANYSHMEM_BC_CALL(void, threadfence_system, (), (void(call), detail::device::fence_all(false)))
ANYSHMEM_BC_CALL(void, fence_pe, (int pe),
    detail::order_pes(detail::Thread{}, call, detail::Opcode::kFence, &pe, 1))
ANYSHMEM_BC_CALL(void, pe_quiet, (const int* target_pes, std::size_t npes),
    detail::order_pes(detail::Thread{}, call, detail::Opcode::kQuiet, target_pes, npes))

}  // namespace anyshmem::bitcode
// clang-format on
// NOLINTEND(misc-definitions-in-headers)
