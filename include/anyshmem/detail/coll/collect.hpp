// Collect, which concatenates contributions whose lengths differ.
#pragma once

#include <anyshmem/detail/coll/alltoallv.hpp>

namespace anyshmem::detail {

/// Returns 0, or 1 if a check failed.
template <class G>
ANYSHMEM_BULKY int collect(G group, Call call, TeamHandle handle, void* dest, const void* source,
                           std::size_t count, std::size_t each) {
  Team* team = enter_team(group, call, handle, address_of(dest), address_of(source), count);
  const std::size_t ours = bytes_of(count, each);
  if (team == nullptr || !check_heap(call, source, ours)) return 1;
  const TraceScope traced(group, call, Activity::kCollective, ours);
  CollectiveGuard<G> rounds(group, call, *team, {Collective::kCollect, 0, each});

  // Each member names its own source, since one that gives nothing may pass a null pointer.
  const std::uintptr_t window = address_of(team->job->window);
  const Payload share{{ours, address_of(source) - window}};
  const Payload* shares = exchange_payloads(rounds, [&](unsigned /*peer*/) { return share; });
  std::size_t before = 0;
  std::size_t total = 0;
  for (int rank = 0; rank < team->size; ++rank) {
    if (rank == team->rank) before = total;
    total += shares[rank].words[0];
  }

  // These checks come before any copy, and fail in every member or in none.
  if (!check_heap(call, dest, total)) return 1;
  for (int rank = 0; kChecked && rank < team->size && (team->size > 1 || dest != source); ++rank) {
    const void* theirs = pointer_to(window + shares[rank].words[1]);
    if (!check_apart(call, dest, total, theirs, shares[rank].words[0])) return 1;
  }

  push_all(group, call, *team, {}, team->size, [&](unsigned step) {
    return Piece{peer_at(*team, step), static_cast<std::byte*>(dest) + before,
                 static_cast<const std::byte*>(source), ours};
  });
  complete_phase(rounds);
  return 0;
}

}  // namespace anyshmem::detail
