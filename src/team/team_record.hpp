// Lays out and fills in the record of a team, for one side.
#pragma once

#include <span>

#include "memory/space.hpp"

namespace anyshmem::detail {

/// Each sender's words have cache lines to themselves.
inline constexpr std::uint64_t kLineBytes = 128;

enum Side : std::uint8_t { kDeviceSide, kHostSide };

class TeamPlan {
 public:
  /// `pes` are the members in rank order, this PE among them.
  TeamPlan(std::vector<int> pes, const Topology& topology, bool is_world);

  [[nodiscard]] const std::vector<int>& pes() const { return pes_; }
  /// The record's size, which is the same for every member.
  [[nodiscard]] std::uint64_t bytes(Side side) const;

  /// What a fresh record starts with, up to its scratch space. `records` are the members' own.
  [[nodiscard]] std::vector<std::byte> image(Side side, TeamHandle handle, const Job* job,
                                             std::span<const Target> records,
                                             std::span<const std::int64_t> peer_offsets) const;

 private:
  [[nodiscard]] Team header(Side side) const;

  std::vector<int> pes_;
  bool is_world_;
  bool shares_gpu_ = false;
  int rank_ = 0;
  int node_ = 0;
  int local_rank_ = 0;
  int largest_node_ = 0;
  std::vector<int> by_node_;
  std::vector<int> node_start_;
  std::vector<int> node_of_;
};

}  // namespace anyshmem::detail
