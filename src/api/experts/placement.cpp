#include "api/experts/placement.hpp"

#include <algorithm>

namespace anyshmem::detail::experts {

Placement::Placement(const Team& team, const anyshmem_experts_options& options, bool pulls)
    : pulls(pulls), sets(options.whole_calls ? kSetsOfWholeCalls : kSets), position_(team.size) {
  for (int i = 0; i < team.size; ++i) position_[team.by_node()[i]] = i;
  std::uint64_t parcels = 0;
  for (int node = 0; node < team.n_nodes; ++node) {
    const int members = team.node_size(node);
    const int relayed = team.n_nodes == 1 ? 0 : (team.size - 1) / members;
    parcels = std::max<std::uint64_t>(parcels, (pulls ? 1 : members) + relayed);
  }
  const std::uint64_t ranks = team.size;
  const std::uint64_t row_bytes = aligned(2 * options.hidden) + kRowAlignment;  // With its weights.
  // An exchange of counts has one for each rank, and for each expert of ranks that are all full.
  const std::uint64_t counts_bytes = (options.experts + 2 * ranks) * sizeof(std::uint32_t);

  peers_at = aligned(sizeof(Progress) + Buffer::kWordsOfRank * ranks * sizeof(std::uint64_t));
  holders_at = aligned(peers_at + ranks * sizeof(Peer));
  traffic_at = aligned(holders_at + ranks * sizeof(Holder));
  tallies_at = aligned(traffic_at + ranks * sizeof(Traffic));
  parcels_at = aligned(tallies_at + (ANYSHMEM_MAX_EXPERTS + 2 * ranks) * sizeof(std::uint32_t));
  parcel_bytes = aligned(kCountsAt + counts_bytes) + kRowAlignment +
                 options.round_tokens * (ANYSHMEM_MAX_TOP_K * sizeof(Route) + row_bytes);
  returns_bytes = options.round_tokens * options.top_k * row_bytes;
  // A round uses either the parcels or the returns. But a masked rank may write its parcel late.
  returns_at = parcels_at + (options.mask_after_s != 0 ? parcels * parcel_bytes : 0);
  set_bytes = std::max(parcels * parcel_bytes, returns_at - parcels_at + returns_bytes);
  outbox_at = parcels_at + sets * set_bytes;
  bytes = outbox_at + (team.n_nodes > 1 ? returns_bytes : 0);
  own_parcel_at = parcel_at(team, team.rank, team.rank);
}

/// Where nodes are equal, a source's gateway to another node is the rank with its own local rank.
int Placement::holder_of(const Team& team, int source, int reader) const {
  const int node = team.node_of(reader);
  if (team.node_of(source) == node) return pulls ? source : reader;
  return team.rank_in(node, position_[source] % team.node_size(node));
}

/// The parcels of the holder's node come first, and then those for which it is the gateway.
std::uint64_t Placement::parcel_at(const Team& team, int source, int holder) const {
  const int node = team.node_of(holder);
  const int members = team.node_size(node);
  const int start = team.node_start()[node];
  const int position = position_[source];
  const int slot = team.node_of(source) == node
                       ? (pulls ? 0 : position - start)
                       : (pulls ? 1 : members) + position / members - (position > start ? 1 : 0);
  return parcels_at + slot * parcel_bytes;
}

Placement::Tables Placement::tables(const Team& team, const std::vector<Target>& buffers) const {
  const int me = team.rank;
  const auto parcel = [&](int source, int holder) {
    return buffers[holder] + parcel_at(team, source, holder);
  };
  Tables tables;
  for (int rank = 0; rank < team.size; ++rank) {
    const int node = team.node_of(rank);
    const int inbound = holder_of(team, rank, me);
    const int holder = holder_of(team, me, rank);
    // The proxy sends tokens on from our own parcel.
    const int outbound = buffers[holder].direct != nullptr ? holder : me;
    const auto* flags =
        reinterpret_cast<const std::uint64_t*>(buffers[inbound].direct + sizeof(Progress));
    tables.peers.push_back({parcel(rank, inbound).direct, Mask::kNone, node, buffers[rank],
                            parcel(me, outbound).direct, node != team.node ? flags + rank : nullptr,
                            inbound, outbound});
    if (holder == rank && rank != me) tables.holders.push_back({parcel(me, rank), rank, node});
  }
  // Each rank starts with another holder.
  std::ranges::rotate(tables.holders, std::ranges::find_if(tables.holders, [&](const Holder& each) {
                        return each.rank > me;
                      }));
  return tables;
}

}  // namespace anyshmem::detail::experts
