// The alltoall of small pieces across nodes, in which one node sends another a single transfer.
//
// Every member shows its source to its node. For each node of the team one of them, the delegate,
// packs a block of all that is bound there, and sends it to that node's delegate for ours. Every
// member then picks its pieces out of the blocks that have landed in its node.
#pragma once

#include <anyshmem/detail/coll/relay.hpp>

namespace anyshmem::detail {

/// The most pieces that a node has for one member, or 0 if the pieces should travel one by one.
ANYSHMEM_INLINE unsigned combined_pieces(const Team& team, const CopyCollective& args) {
  if (args.kind != Collective::kAlltoall || args.bytes == 0 || args.bytes > kCombinedPieceBytes) {
    return 0;
  }
  const unsigned largest = node_sizes(team).largest;
  // A delegate in a node of k has at most (nodes + k - 1) / k blocks, each of k * largest pieces.
  const std::size_t pieces = std::size_t{team.n_nodes + largest - 1} * largest;
  const bool pays = largest > 1 && team.size - largest >= kCombinedPeers;
  return pays && pieces * args.bytes <= RelayAreas::of(team).bytes ? largest : 0;
}

/// Copies `count` pieces within the node, of which each thread takes other parts.
template <class G, class PlacesOf>
ANYSHMEM_INLINE void copy_pieces(G group, unsigned count, unsigned bytes, PlacesOf places_of) {
  constexpr unsigned kPart = device::kIsGpu ? 32 : kCombinedPieceBytes;
  const unsigned parts = (bytes + kPart - 1) / kPart;
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < count * parts; i += group.size()) {
    const PiecePlaces places = places_of(i / parts);
    const unsigned at = i % parts * kPart;
    if (places.from == nullptr) continue;
    copy_short<Source::kPeer>(Thread{}, places.to + at, places.from + at,
                              smaller(kPart, bytes - at));
  }
  group.sync();
}

/// All of the call's rounds. Only its owner reads a `source`, so that may be any memory.
template <class G>
ANYSHMEM_OUTLINE void alltoall_by_node(Rounds<G>& rounds, const CopyCollective& args,
                                       unsigned largest) {
  const Team& team = rounds.team;
  const RelayAreas areas = RelayAreas::of(team);
  const auto bytes = unsigned(args.bytes);
  const unsigned nodes = team.n_nodes;
  const unsigned here = team.node_size(team.node);
  // Where a delegate in a node of `size` keeps the block for or from `node`. The block has a row of
  // the sending node's pieces for each receiver.
  const auto block_at = [=](unsigned node, unsigned size) {
    return node / size * size * largest * bytes;
  };
  auto* own = team.at<std::byte>(areas.own);

  // It is pushed, since the loads of a pull cannot read a source on the stack.
  push_all(rounds.group, rounds.call, team, {}, 1, [&](unsigned /*step*/) -> Piece {
    return {team.rank, own, args.source_for(0), args.source_bytes(team.size)};
  });
  rounds.group.sync();
  sync(rounds);

  const unsigned blocks = (nodes + here - 1 - team.local_rank) / here;
  copy_pieces(rounds.group, blocks * largest * here, bytes, [&](unsigned piece) -> PiecePlaces {
    const int node = int(piece / here / largest * here) + team.local_rank;
    const int receiver = int(piece / here % largest);
    if (receiver >= team.node_size(node)) return {};
    return {team.at<std::byte>(areas.staging + piece * bytes),
            rounds.neighbour(team.rank_in(team.node, int(piece % here))) + areas.own +
                team.rank_in(node, receiver) * bytes};
  });
  ANYSHMEM_NO_UNROLL
  for (unsigned k = 0; k < blocks; ++k) {
    // Nodes start with different blocks, so that they do not all address the same one.
    const int node = int((team.node / here + k) % blocks * here) + team.local_rank;
    const unsigned there = team.node_size(node);
    relay(rounds, delegate(team, node, team.node), areas.landing + block_at(team.node, there),
          areas.staging + block_at(node, here), there * here * bytes);
  }
  complete_phase(rounds);

  copy_pieces(rounds.group, nodes * largest, bytes, [&](unsigned piece) -> PiecePlaces {
    const int node = int(piece / largest);
    const int sender = int(piece % largest);
    if (sender >= team.node_size(node)) return {};
    return {own + team.rank_in(node, sender) * bytes,
            rounds.neighbour(delegate(team, team.node, node)) + areas.landing +
                block_at(node, here) + (team.local_rank * team.node_size(node) + sender) * bytes};
  });
  copy_here(rounds, args.dest, own, args.dest_bytes(team.size));
  rounds.group.sync();
  sync(rounds);  // No member reuses its scratch space while a neighbour still reads it.
}

}  // namespace anyshmem::detail
