// Fence and quiet.
#pragma once

#include <anyshmem/detail/path/choice.hpp>

namespace anyshmem::detail {

/// Orders earlier puts, atomics and plain stores before later ones, at each PE.
template <class G>
ANYSHMEM_INLINE void fence(G group, Call call) {
  if (!check_context(group, call)) return;
  const TraceScope traced(group, call, Activity::kFence);
  GroupAccess<G>::finish_copies();
  order(call, Opcode::kFence);
}

/// Completes every operation that happens before the call. All contexts share the ring, so it
/// completes theirs too.
template <class G>
ANYSHMEM_INLINE void quiet(G group, Call call) {
  if (!check_context(group, call)) return;
  const TraceScope traced(group, call, Activity::kQuiet);
  GroupAccess<G>::finish_copies();
  order(call, Opcode::kQuiet);
}

/// A fence or quiet for some PEs. The ring is spared if all of them are mapped.
template <class G>
ANYSHMEM_INLINE void order_pes(G group, Call call, Opcode opcode, const int* pes,
                               std::size_t count) {
  if (!check_context(group, call) || !check_not_null(call, pes, count * sizeof(int))) return;
  bool all_direct = true;
  int only_unmapped = -1;
  for (std::size_t i = 0; i < count; ++i) {
    const PeerAddress place = locate(group, call, nullptr, 0, pes[i]);
    if (!place.valid()) return;
    if (!place.is_direct()) only_unmapped = all_direct ? place.pe : -1;
    all_direct = all_direct && place.is_direct();
  }
  const TraceScope traced(group, call,
                          opcode == Opcode::kQuiet ? Activity::kQuiet : Activity::kFence);
  GroupAccess<G>::finish_copies();
  order(call, opcode, all_direct, only_unmapped);
}

}  // namespace anyshmem::detail
