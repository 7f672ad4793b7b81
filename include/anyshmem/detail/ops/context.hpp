// Contexts made by kernels, and what can be asked of contexts and teams.
#pragma once

#include <anyshmem/detail/ops/ordering.hpp>

namespace anyshmem::detail {

/// `serial` tells it from the team's other contexts, up to 2^23 of them.
ANYSHMEM_INLINE Context make_context(const void* record, bool is_world, std::uint64_t serial) {
  return Context(address_of(record) | serial << kSerialShift | (serial >> 16 & 0x7f) << 1 |
                 (is_world ? kWorldNumbering : 0));
}

/// Returns 0, or 1 if there is no such team.
template <class G>
ANYSHMEM_INLINE int create_context(G group, Call call, TeamHandle handle, Context* context) {
  if (!enter(group, call, handle)) return 1;
  const Team* team = find_team(group, call, handle);
  std::uint32_t serial = 0;
  if (team != nullptr && group.rank() == 0) {
    serial = device::atomic(AtomicOp::kAdd, team->job->contexts_made, 1U);
  }
  serial = std::uint32_t(group.broadcast(serial));
  // Every thread stores, since the handle may be shared or its own.
  *context = team == nullptr ? Context::kInvalid
                             : make_context(team, handle == TeamHandle::kWorld, serial);
  group.sync();
  return team == nullptr ? 1 : 0;
}

template <class G>
ANYSHMEM_INLINE void destroy_context(G group, const char* name, Context* context) {
  const Call call{name, *context};
  if (call.context == Context::kInvalid || !enter(group, call)) return;
  if (group.rank() == 0) quiet(Thread{}, call);
  *context = Context::kInvalid;
  group.sync();
}

template <class G>
ANYSHMEM_INLINE TeamRank rank_in_context(G group, Call call) {
  const auto handle = std::uint64_t(call.context);
  if (call.context == Context::kDefault && (device::kIsGpu || state().job != nullptr)) {
    return {state().my_pe, state().n_pes};
  }
  if (call.context == Context::kInvalid || !check_context(group, call)) return {-1, -1};
  const Team& team = *GroupAccess<G>::record_of(handle);
  return {team.rank, team.size};
}

template <class G>
ANYSHMEM_INLINE TeamRank rank_in_team(G group, Call call, TeamHandle handle) {
  const Team* team = find_team(group, call, handle);
  return team == nullptr ? TeamRank{-1, -1} : TeamRank{team->rank, team->size};
}

template <class G>
ANYSHMEM_INLINE int translate_pe(G group, Call call, TeamHandle from_handle, int pe,
                                 TeamHandle to_handle) {
  const Team* from = find_team(group, call, from_handle);
  const Team* to = find_team(group, call, to_handle);
  if (from == nullptr || to == nullptr || pe < 0 || pe >= from->size) return -1;
  const int in_world = from->members()[pe].record.pe;
  if (to_handle == TeamHandle::kWorld) return in_world;
  for (int rank = 0; rank < to->size; ++rank) {
    if (to->members()[rank].record.pe == in_world) return rank;
  }
  return -1;
}

}  // namespace anyshmem::detail
