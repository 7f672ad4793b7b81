// The C names of rocSHMEM's device library. Only a tile's put and get take a context.
#pragma once

// NOLINTBEGIN(misc-definitions-in-headers): this is a part of library.hip.
// clang-format off
#define ANYSHMEM_BC_THREAD ANYSHMEM_ROC_THREAD
#define ANYSHMEM_BC_WAVE ANYSHMEM_ROC_WAVE
#define ANYSHMEM_BC_WORKGROUP ANYSHMEM_ROC_WORKGROUP
#define ANYSHMEM_BC_TEAM int
#define ANYSHMEM_BC_COUNT int
#define ANYSHMEM_BC_INLINES false
#define ANYSHMEM_BC_NBI kAtQuiet
#define ANYSHMEM_BC_TEAM_OF(team) (team == 0 ? detail::TeamHandle::kWorld : detail::TeamHandle::kInvalid)
#define ANYSHMEM_BC_READ const
#define ANYSHMEM_BC_CMP_OF(cmp) cmp
#define ANYSHMEM_BC_CTX ContextHandle
#define ANYSHMEM_BC_CTX_OF(ctx) detail::Context(detail::address_of(ctx.ctx_opaque))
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

// A tile's collective takes rocSHMEM's handle of a team, which is a pointer.
#define ANYSHMEM_BC_TILE_PARAMETERS void* dst_data, const void* src_data, const std::size_t* dst_strides, \
  const std::size_t* src_strides, const std::size_t* start_coord, const std::size_t* boundary, \
  int ndim, std::size_t element_size
#define ANYSHMEM_BC_TILE \
  detail::Tile{dst_data, src_data, dst_strides, src_strides, start_coord, boundary, ndim, element_size}
#define ANYSHMEM_BC_TILE_TEAM detail::TeamHandle(detail::address_of(team))
#define ANYSHMEM_BC_TILE_TRANSFER(N, side, G, D, name, function) \
  ANYSHMEM_ON_CTX(D, ANYSHMEM_C_FUNCTION, N, void, , side int, name, \
      (ANYSHMEM_BC_TILE_PARAMETERS, int pe, std::uint64_t /*flags*/), \
      detail::function(G{}, call, ANYSHMEM_BC_TILE, pe))
#define ANYSHMEM_BC_TILE_COLLECTIVE(N, side, G, D, name, root_parameter, function, ...) \
  ANYSHMEM_PLAIN(D, ANYSHMEM_C_FUNCTION, N, void, , side int, name, (std::uint64_t* team, \
      ANYSHMEM_BC_TILE_PARAMETERS, ANYSHMEM_LIST root_parameter [[maybe_unused]] std::uint64_t flags), \
      detail::function(G{}, call, ANYSHMEM_BC_TILE_TEAM, __VA_ARGS__))
#define ANYSHMEM_BC_TILE_REDUCTION(name, op) \
  ANYSHMEM_SCOPES(ANYSHMEM_BC_TILE_COLLECTIVE, ANYSHMEM_BC, name, (int root,), reduce_tile, \
      ANYSHMEM_BC_TILE, detail::Reduction::op, root, detail::numbers_in(flags))

#define ANYSHMEM_BC_CALL(result, name, parameters, ...) ANYSHMEM_C_FUNCTION(void, \
  ANYSHMEM_INLINE result, rocshmem_##name, parameters, , detail::Context::kDefault, __VA_ARGS__)

namespace anyshmem::bitcode {

/// As rocSHMEM lays out a context. The first member holds the core's handle.
struct ContextHandle {
  void* ctx_opaque;
  void* team_opaque;
};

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

ANYSHMEM_SCOPES(ANYSHMEM_BC_TILE_TRANSFER, ANYSHMEM_BC, _tile_put, put_tile)
ANYSHMEM_SCOPES(ANYSHMEM_BC_TILE_TRANSFER, ANYSHMEM_BC, _tile_get, get_tile)
ANYSHMEM_SCOPES(ANYSHMEM_BC_TILE_COLLECTIVE, ANYSHMEM_BC, _tile_allgather, (), allgather_tile, ANYSHMEM_BC_TILE)
ANYSHMEM_SCOPES(ANYSHMEM_BC_TILE_COLLECTIVE, ANYSHMEM_BC, _tile_broadcast, (int root,), broadcast_tile,
    ANYSHMEM_BC_TILE, root)
ANYSHMEM_BC_TILE_REDUCTION(_tile_sum_reduce, kSum)
ANYSHMEM_BC_TILE_REDUCTION(_tile_min_reduce, kMin)
ANYSHMEM_BC_TILE_REDUCTION(_tile_max_reduce, kMax)
ANYSHMEM_BC_CALL(int, tile_collective_wait, (std::uint64_t* team, std::uint64_t /*flags*/),
    detail::wait_for_tiles(detail::Thread{}, call, ANYSHMEM_BC_TILE_TEAM))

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
