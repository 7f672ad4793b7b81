// Collectives: on teams from any caller, on active sets and streams from the host.
#pragma once

#include <rocshmem/communication.hpp>

namespace anyshmem::detail {

template <class T>
ANYSHMEM_INLINE Reduce<Element<T>> reduction(Collective kind, Reduction op, T* dest,
                                             const T* source, std::size_t count) {
  return {kind, op, reinterpret_cast<Element<T>*>(dest),
          reinterpret_cast<const Element<T>*>(source), count};
}

}  // namespace anyshmem::detail

// The interface counts elements in int. These take size_t, so that they pass 2 GiB.
// clang-format off
#define ANYSHMEM_SYNC(side, G, all_name, team_name, kind) \
  ANYSHMEM_DEFINE_TEMPLATE(class Group = G, side void, rocshmem_##all_name, (), \
      ANYSHMEM_NO_COMMA, ROCSHMEM_CTX_DEFAULT, \
      detail::synchronize(Group{}, call, ROCSHMEM_TEAM_WORLD, detail::Collective::kind)) \
  ANYSHMEM_DEFINE_TEMPLATE(class Group = G, side void, rocshmem_ctx_##all_name, \
      (rocshmem_ctx_t ctx), ANYSHMEM_COMMA, ctx, \
      detail::synchronize(Group{}, call, ROCSHMEM_TEAM_WORLD, detail::Collective::kind)) \
  ANYSHMEM_TEMPLATES(class Group = G, side void, team_name, (rocshmem_team_t team), \
      detail::synchronize(Group{}, call, team, detail::Collective::kind))
#define ANYSHMEM_SYNCS(side, s, G, unused) ANYSHMEM_SYNC(side, G, sync_all##s, sync##s, kSync) \
  ANYSHMEM_SYNC(side, G, barrier_all##s, barrier##s, kBarrier)

#define ANYSHMEM_COPY(side, G, P, type, name, kind, root_parameter, root) \
  ANYSHMEM_CTX_TEMPLATE(P, side void, name, (rocshmem_team_t team, type* dest, \
      const type* source, std::size_t nelems ANYSHMEM_LIST root_parameter), \
      detail::copy_collective(G{}, call, team, \
          {detail::Collective::kind, dest, source, detail::bytes_in<T>(nelems), root}))
#define ANYSHMEM_COPIES(side, s, G, P, type, n) \
  ANYSHMEM_COPY(side, G, P, type, n##broadcast##s, kBroadcast, (, int pe_root), pe_root) \
  ANYSHMEM_COPY(side, G, P, type, n##alltoall##s, kAlltoall, (), 0) \
  ANYSHMEM_COPY(side, G, P, type, n##fcollect##s, kFcollect, (), 0)
#define ANYSHMEM_MEM_COPIES(side, s, G, P) ANYSHMEM_COPIES(side, mem##s, G, P, void, )
#define ANYSHMEM_ALLTOALLV(side, s, G, P, type, n) \
  ANYSHMEM_CTX_TEMPLATE(P, side void, n##alltoallv##s, (rocshmem_team_t team, type* dest, \
      const std::size_t* dest_nelems, const std::size_t* dest_offsets, const type* source, \
      const std::size_t* source_nelems, const std::size_t* source_offsets), \
      detail::alltoallv(G{}, call, team, {dest, dest_nelems, dest_offsets}, \
          {source, source_nelems, source_offsets}, detail::bytes_in<T>(1)))
#define ANYSHMEM_MOVING_COLLECTIVES(P, type, n) \
  ANYSHMEM_SCOPES(ANYSHMEM_COPIES, P, type, n) ANYSHMEM_SCOPES(ANYSHMEM_ALLTOALLV, P, type, n) \
  ANYSHMEM_COPIES(ANYSHMEM_DEVICE_INLINE, , detail::Workgroup, P, type, n##wg_) \
  ANYSHMEM_CTX_CALL(template <P> void, n##broadcast, (type* dest, const type* source, \
      std::size_t nelems, int pe_root, int pe_start, int log_pe_stride, int pe_size, long* p_sync), \
      detail::copy_collective(detail::Library{}, call, \
          detail::host::active_set(call, pe_start, log_pe_stride, pe_size, p_sync), \
          {detail::Collective::kBroadcast, dest, source, detail::bytes_in<T>(nelems), \
           pe_root, true}))

#define ANYSHMEM_REDUCTION_OF(kind, op) \
  detail::reduction<T>(detail::Collective::kind, detail::Reduction::op, dest, source, nreduce)
#define ANYSHMEM_REDUCE(side, s, G, P, type, name, kind, op) \
  ANYSHMEM_CTX_TEMPLATE(P, side int, name##s, \
      (rocshmem_team_t team, type* dest, const type* source, std::size_t nreduce), \
      detail::reduce(G{}, call, team, ANYSHMEM_REDUCTION_OF(kind, op)))
#define ANYSHMEM_REDUCTIONS(P, type, n, op) \
  ANYSHMEM_SCOPES(ANYSHMEM_REDUCE, P, type, n##reduce, kReduce, op) \
  ANYSHMEM_SCOPES(ANYSHMEM_REDUCE, P, type, n##reduce_scatter, kReduceScatter, op) \
  ANYSHMEM_REDUCE(ANYSHMEM_DEVICE_INLINE, , detail::Workgroup, P, type, n##wg_reduce, kReduce, op) \
  ANYSHMEM_CTX_CALL(template <P> void, n##to_all, (type* dest, const type* source, \
      std::size_t nreduce, int pe_start, int log_pe_stride, int pe_size, detail::Value<type>*, \
      long* p_sync), \
      void(detail::reduce(detail::Library{}, call, \
          detail::host::active_set(call, pe_start, log_pe_stride, pe_size, p_sync), \
          ANYSHMEM_REDUCTION_OF(kReduce, op))))
/// These apply X(P, type, name, operator) to each operator of their kind.
#define ANYSHMEM_ARITHMETIC(X, P, type, n) X(P, type, n##sum_, kSum) X(P, type, n##prod_, kProd) \
  X(P, type, n##min_, kMin) X(P, type, n##max_, kMax)
#define ANYSHMEM_BITWISE(X, P, type, n) \
  X(P, type, n##and_, kAnd) X(P, type, n##or_, kOr) X(P, type, n##xor_, kXor)
#define ANYSHMEM_ARITHMETIC_REDUCTIONS(...) ANYSHMEM_ARITHMETIC(ANYSHMEM_REDUCTIONS, __VA_ARGS__)
#define ANYSHMEM_BITWISE_REDUCTIONS(...) ANYSHMEM_BITWISE(ANYSHMEM_REDUCTIONS, __VA_ARGS__)

namespace anyshmem::rocshmem_names {

ANYSHMEM_SCOPES(ANYSHMEM_SYNCS, )
ANYSHMEM_SCOPES(ANYSHMEM_MEM_COPIES, class T = void)
ANYSHMEM_RMA_TYPES(ANYSHMEM_MOVING_COLLECTIVES)
ANYSHMEM_REDUCTION_TYPES(ANYSHMEM_ARITHMETIC_REDUCTIONS)
ANYSHMEM_INTEGER_REDUCTION_TYPES(ANYSHMEM_BITWISE_REDUCTIONS)

// Older spellings.
ANYSHMEM_SYNC(ANYSHMEM_DEVICE_INLINE, detail::Workgroup, wg_sync_all, wg_team_sync, kSync)
ANYSHMEM_SYNC(ANYSHMEM_DEVICE_INLINE, detail::Workgroup, wg_barrier_all, wg_team_barrier, kBarrier)

}  // namespace anyshmem::rocshmem_names
// clang-format on
