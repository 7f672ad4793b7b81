// Data that crosses the network from one member's scratch space to another's, so that many pieces
// can share a transfer.
//
// A peer may touch a member's scratch space only between the first and the last round of a call.
#pragma once

#include <anyshmem/detail/coll/phases.hpp>

namespace anyshmem::detail {

/// The scratch space in a team's record, as three equal areas. Each is named by its offset, which
/// is the same in every member. Unlike scratch_of(), it is in the record for a host thread too.
struct RelayAreas {
  std::size_t bytes;
  std::size_t own;
  std::size_t staging;
  std::size_t landing;

  ANYSHMEM_BOTH static RelayAreas of(const Team& team) {
    const std::size_t bytes = team.scratch_bytes / 3 / kSliceInNode * kSliceInNode;
    return {bytes, team.scratch_at, team.scratch_at + bytes, team.scratch_at + 2 * bytes};
  }
};

struct NodeSizes {
  unsigned smallest;
  unsigned largest;
};

ANYSHMEM_INLINE NodeSizes node_sizes(const Team& team) {
  NodeSizes sizes{unsigned(team.size), 0};
  ANYSHMEM_NO_UNROLL
  for (int node = 0; node < team.n_nodes; ++node) {
    const unsigned size = team.node_size(node);
    sizes = {smaller(sizes.smallest, size), size > sizes.largest ? size : sizes.largest};
  }
  return sizes;
}

/// Starts to copy from an offset in our record to one in a member's. drain() completes it. The
/// group must have synchronized since it wrote the data.
template <class G>
ANYSHMEM_OUTLINE void relay(const Rounds<G>& rounds, int rank, std::size_t to, std::size_t from,
                            std::size_t bytes) {
  const Target target = rounds.record(rank) + to;
  const std::byte* data = rounds.team.template at<std::byte>(from);
  if (target.direct != nullptr) {
    copy_here(rounds, target.direct, data, bytes);
  } else {
    // The proxy's offsets count from the heap's window, also those that name the host's.
    const PeerAddress at{address_of(job_of(rounds.call)->window) + target.offset, kUnmapped,
                         target.pe};
    move_to(rounds.group, rounds.call, at, data, bytes, Completion::kAtQuiet);
  }
}

}  // namespace anyshmem::detail
