// The families of collectives. Each function is one line that forwards to coll/.
#pragma once

#include <anyshmem/detail/typed/define.hpp>

namespace anyshmem::detail {

/// A split gives the invalid team to non-members, whose host threads may pass it on.
template <class G>
ANYSHMEM_INLINE int synchronize_members(G group, Call call, TeamHandle team, Collective kind) {
  if (std::is_same_v<G, Library> && team == TeamHandle::kInvalid) return 0;
  return synchronize(group, call, team, kind);
}

// In relocatable code these two are calls that fit any launch bounds, unless the dialect `kInlines`
// them. That halves their time, but the caller then needs their registers.
template <bool kInlines, class G>
ANYSHMEM_INLINE int call_copy(G group, Call call, TeamHandle team, CopyCollective args) {
  if constexpr (kInlines && ANYSHMEM_RELOCATABLE) {
    return copy_collective_inline(group, call, team, args);
  } else {
    return copy_collective(group, call, team, args);
  }
}

template <bool kInlines, class G, class T>
ANYSHMEM_INLINE int call_reduce(G group, Call call, TeamHandle team, Reduce<T> args) {
  if constexpr (kInlines && ANYSHMEM_RELOCATABLE) {
    return reduce_inline(group, call, team, args);
  } else {
    return reduce(group, call, team, args);
  }
}

}  // namespace anyshmem::detail

// clang-format off
// The row's type is the group here, so that a template is instantiated only when it is used.
#define ANYSHMEM_WORLD_SYNC(N, side, G, D, F, L, name, kind) \
  F##_NULLARY(D, L, N, G, side void, name, \
      void(detail::synchronize(T{}, call, detail::TeamHandle::kWorld, detail::Collective::kind)))
#define ANYSHMEM_TEAM_SYNC_GIVING(N, side, G, D, F, L, name, kind, result) \
  F(D, L, N, G, , side result, name, (D##_TEAM team), \
      result(detail::synchronize_members(T{}, call, D##_TEAM_OF(team), detail::Collective::kind)))
#define ANYSHMEM_TEAM_SYNC(...) ANYSHMEM_TEAM_SYNC_GIVING(__VA_ARGS__, void)

// `s` is what follows the verb in an untyped name, such as `mem`.
#define ANYSHMEM_COPY(N, side, G, D, F, L, type, n, result, name, kind, root_parameter, root) \
  F(D, L, N, type, n, side result, name, (D##_TEAM team, type* dest, const type* source, \
      D##_COUNT nelems ANYSHMEM_LIST root_parameter), \
      static_cast<result>(detail::call_copy<D##_INLINES>(G{}, call, D##_TEAM_OF(team), \
          {detail::Collective::kind, dest, source, detail::bytes_in<T>(nelems), root})))
#define ANYSHMEM_COPIES(N, side, G, D, F, L, type, n, s, result) \
  ANYSHMEM_COPY(N, side, G, D, F, L, type, n, result, _broadcast##s, kBroadcast, (, int pe_root), pe_root) \
  ANYSHMEM_COPY(N, side, G, D, F, L, type, n, result, _alltoall##s, kAlltoall, (), 0) \
  ANYSHMEM_COPY(N, side, G, D, F, L, type, n, result, _fcollect##s, kFcollect, (), 0)

#define ANYSHMEM_COLLECT(N, side, G, D, F, L, type, n) \
  F(D, L, N, type, n, side int, _collect, \
      (D##_TEAM team, type* dest, const type* source, D##_COUNT nelems), \
      detail::collect(G{}, call, D##_TEAM_OF(team), dest, source, nelems, detail::bytes_in<T>(1)))

#define ANYSHMEM_ALLTOALLV(N, side, G, D, F, L, type, n) \
  F(D, L, N, type, n, side void, _alltoallv, (D##_TEAM team, type* dest, \
      const std::size_t* dest_nelems, const std::size_t* dest_offsets, const type* source, \
      const std::size_t* source_nelems, const std::size_t* source_offsets), \
      detail::alltoallv(G{}, call, D##_TEAM_OF(team), {dest, dest_nelems, dest_offsets}, \
          {source, source_nelems, source_offsets}, detail::bytes_in<T>(1)))

// In a reduction, `n` includes the operator.
#define ANYSHMEM_REDUCTION_OF(kind, op) \
  detail::reduction<T>(detail::Collective::kind, detail::Reduction::op, dest, source, nreduce)
#define ANYSHMEM_REDUCTION(N, side, G, D, F, L, type, n, op, name, kind) \
  F(D, L, N, type, n, side int, name, \
      (D##_TEAM team, type* dest, const type* source, D##_COUNT nreduce), \
      detail::call_reduce<D##_INLINES>(G{}, call, D##_TEAM_OF(team), ANYSHMEM_REDUCTION_OF(kind, op)))

/// These apply X(D, F, L, type, n, operator) to each operator of their kind.
#define ANYSHMEM_ARITHMETIC(X, D, F, L, type, n) \
  X(D, F, L, type, n##_sum, kSum) X(D, F, L, type, n##_prod, kProd) \
  X(D, F, L, type, n##_min, kMin) X(D, F, L, type, n##_max, kMax)
#define ANYSHMEM_BITWISE(X, D, F, L, type, n) \
  X(D, F, L, type, n##_and, kAnd) X(D, F, L, type, n##_or, kOr) X(D, F, L, type, n##_xor, kXor)
// clang-format on
