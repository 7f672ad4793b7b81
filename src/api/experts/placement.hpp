// Who holds whose parcel, and where everything lies in the buffer of an exchange.
#pragma once

#include <vector>

#include "kernels/experts/buffer.hpp"
#include "util/rounding.hpp"

namespace anyshmem::detail::experts {

inline std::uint64_t aligned(std::uint64_t bytes) { return round_up(bytes, kRowAlignment); }

/// It is the same in all ranks.
class Placement {
 public:
  /// `team` is the host's record.
  Placement(const Team& team, const anyshmem_experts_options& options, bool pulls);

  struct Tables {
    std::vector<Peer> peers;
    std::vector<Holder> holders;
    std::vector<Relay> relays;
  };
  /// For this rank, given every rank's buffer.
  [[nodiscard]] Tables tables(const Team& team, const std::vector<Target>& buffers) const;

  bool pulls;
  /// With masks, no rank's data may depend on a third rank, so each is a gateway to itself alone.
  bool shares_gateways;
  unsigned sets;
  unsigned replies = 0;  ///< The most that a rank gets in a combine.
  std::uint64_t peers_at;
  std::uint64_t holders_at;
  std::uint64_t relays_at;
  std::uint64_t traffic_at;
  std::uint64_t tallies_at;
  std::uint64_t parcels_at;  ///< Where set 0 begins. What comes before it starts as zeros.
  std::uint64_t parcel_bytes;
  std::uint64_t returns_at;
  std::uint64_t returns_bytes;
  std::uint64_t set_bytes;
  std::uint64_t replies_at;  ///< After the sets. Each reply is laid out as a parcel.
  std::uint64_t slots_at;    ///< A gateway has as much as the returns for each client.
  std::uint64_t bytes;
  std::uint64_t own_parcel_at;

 private:
  /// The rank from whose buffer `reader` takes the parcel of `source`.
  [[nodiscard]] int holder_of(const Team& team, int source, int reader) const;
  /// Counts the ranks outside the node of `rank` that come before `other`.
  [[nodiscard]] int far_index(const Team& team, int other, int rank) const;
  /// The same among the clients of a gateway.
  [[nodiscard]] int client_index(const Team& team, int client, int gateway) const;
  [[nodiscard]] std::uint64_t parcel_at(const Team& team, int source, int holder) const;
  [[nodiscard]] Relay relay_with(const Team& team, int rank,
                                 const std::vector<Target>& buffers) const;

  std::vector<int> position_;  ///< Of each rank in Team::by_node().
};

}  // namespace anyshmem::detail::experts
