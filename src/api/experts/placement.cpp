#include "api/experts/placement.hpp"

#include <algorithm>

namespace anyshmem::detail::experts {

Placement::Placement(const Team& team, const anyshmem_experts_options& options, bool pulls)
    : pulls(pulls),
      shares_gateways(options.mask_after_s == 0),
      sets(options.whole_calls ? kSetsOfWholeCalls : kSets),
      position_(team.size) {
  for (int i = 0; i < team.size; ++i) position_[team.by_node()[i]] = i;
  std::uint64_t parcels = 0;
  std::uint64_t clients_with_slots = 0;
  for (int node = 0; node < team.n_nodes; ++node) {
    const int members = team.node_size(node);
    const int clients = shares_gateways ? (team.size - 1) / members : team.size - members;
    parcels = std::max<std::uint64_t>(parcels, (pulls ? 1 : members) + clients);
    replies = std::max<unsigned>(replies, shares_gateways ? team.n_nodes - 1 : clients);
    if (shares_gateways && members > 1) {
      clients_with_slots = std::max<std::uint64_t>(clients_with_slots, clients);
    }
  }
  const std::uint64_t ranks = team.size;
  const std::uint64_t row_bytes = aligned(2 * options.hidden) + kRowAlignment;  // With its weights.
  // An exchange of counts has one for each rank, and for each expert of ranks that are all full.
  const std::uint64_t counts_bytes = (options.experts + 2 * ranks) * sizeof(std::uint32_t);

  peers_at = aligned(sizeof(Progress) + Buffer::kWordsOfRank * ranks * sizeof(std::uint64_t));
  holders_at = aligned(peers_at + ranks * sizeof(Peer));
  relays_at = aligned(holders_at + ranks * sizeof(Holder));
  traffic_at = aligned(relays_at + ranks * sizeof(Relay));
  tallies_at = aligned(traffic_at + ranks * sizeof(Traffic));
  parcels_at = aligned(tallies_at + (ANYSHMEM_MAX_EXPERTS + 2 * ranks) * sizeof(std::uint32_t));
  parcel_bytes = aligned(kCountsAt + counts_bytes) + kRowAlignment +
                 options.round_tokens * (ANYSHMEM_MAX_TOP_K * sizeof(Route) + row_bytes);
  returns_bytes = options.round_tokens * options.top_k * row_bytes;
  // Within a node, a round uses either the parcels or the returns. But a masked rank may write its
  // parcel late.
  const bool are_apart = options.mask_after_s != 0 || replies != 0;
  returns_at = parcels_at + (are_apart ? parcels * parcel_bytes : 0);
  set_bytes = std::max(parcels * parcel_bytes, returns_at - parcels_at + returns_bytes);
  replies_at = parcels_at + sets * set_bytes;
  slots_at = replies_at + std::uint64_t{sets / 2} * replies * parcel_bytes;
  bytes = slots_at + clients_with_slots * returns_bytes;
  own_parcel_at = parcel_at(team, team.rank, team.rank);
}

/// Where nodes are equal, a source's gateway to another node is the rank with its own local rank.
int Placement::holder_of(const Team& team, int source, int reader) const {
  const int node = team.node_of(reader);
  if (team.node_of(source) == node) return pulls ? source : reader;
  return shares_gateways ? team.rank_in(node, position_[source] % team.node_size(node)) : reader;
}

int Placement::far_index(const Team& team, int other, int rank) const {
  const bool is_later = position_[other] > position_[rank];
  return position_[other] - (is_later ? team.node_size(team.node_of(rank)) : 0);
}

int Placement::client_index(const Team& team, int client, int gateway) const {
  return far_index(team, client, gateway) /
         (shares_gateways ? team.node_size(team.node_of(gateway)) : 1);
}

/// The parcels of the holder's node come first, and then those of its clients.
std::uint64_t Placement::parcel_at(const Team& team, int source, int holder) const {
  const int node = team.node_of(holder);
  const int slot = team.node_of(source) == node
                       ? (pulls ? 0 : position_[source] - team.node_start()[node])
                       : (pulls ? 1 : team.node_size(node)) + client_index(team, source, holder);
  return parcels_at + slot * parcel_bytes;
}

Relay Placement::relay_with(const Team& team, int rank, const std::vector<Target>& buffers) const {
  const int me = team.rank;
  if (team.node_of(rank) == team.node) return {Relay::kNear, 0, false, nullptr, nullptr, {}};
  const auto reply = [&](int from, int to) {
    const int node = team.node_of(from);
    const int index =
        shares_gateways ? node - (node > team.node_of(to) ? 1 : 0) : far_index(team, from, to);
    return buffers[to] + (replies_at + index * parcel_bytes);
  };
  const int its_gateway = holder_of(team, rank, me);
  const bool has_slots = shares_gateways && team.node_size(team.node) > 1;
  const std::uint64_t slots = slots_at + client_index(team, rank, its_gateway) * returns_bytes;
  return {.gateway = holder_of(team, me, rank),
          .leader = unsigned(shares_gateways ? team.rank_in(team.node_of(rank), 0) : rank),
          .is_client = its_gateway == me,
          .slots = has_slots ? buffers[its_gateway].direct + slots : nullptr,
          .reply_from = reply(rank, me).direct,
          .reply_to = reply(me, rank)};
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
                            parcel(me, outbound).direct,
                            node != team.node && inbound != me ? flags + rank : nullptr, inbound,
                            outbound});
    if (holder == rank && rank != me) tables.holders.push_back({parcel(me, rank), rank});
    tables.relays.push_back(relay_with(team, rank, buffers));
  }
  // Each rank starts with another holder.
  std::ranges::rotate(tables.holders, std::ranges::find_if(tables.holders, [&](const Holder& each) {
                        return each.rank > me;
                      }));
  return tables;
}

}  // namespace anyshmem::detail::experts
