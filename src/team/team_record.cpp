#include "team/team_record.hpp"

#include <algorithm>
#include <anyshmem/detail/coll/rounds.hpp>
#include <anyshmem/detail/coll/tuning.hpp>
#include <cstring>
#include <map>

namespace anyshmem::detail {

TeamPlan::TeamPlan(std::vector<int> pes, const Topology& topology, bool is_world)
    : pes_(std::move(pes)), is_world_(is_world), node_of_(pes_.size()) {
  std::map<int, std::vector<int>> nodes;
  for (int rank = 0; rank < int(pes_.size()); ++rank) {
    std::vector<int>& ranks = nodes[topology.node_of[pes_[rank]]];
    if (pes_[rank] == topology.my_pe) {
      rank_ = rank;
      local_rank_ = int(ranks.size());
    }
    ranks.push_back(rank);
  }
  for (const auto& [node, ranks] : nodes) {
    if (node == topology.node_of[topology.my_pe]) node_ = int(node_start_.size());
    for (const int rank : ranks) node_of_[rank] = int(node_start_.size());
    largest_node_ = std::max(largest_node_, int(ranks.size()));
    node_start_.push_back(int(by_node_.size()));
    by_node_.insert(by_node_.end(), ranks.begin(), ranks.end());
  }
  node_start_.push_back(int(by_node_.size()));
  shares_gpu_ = nodes.size() == 1 && std::ranges::all_of(pes_, [&](int pe) {
                  return topology.gpu_of[pe] == topology.gpu_of[topology.my_pe];
                });
}

Team TeamPlan::header(Side side) const {
  Team team{};
  team.epoch = kFirstEpoch;
  team.entered = kFirstEpoch - 1;
  team.size = int(pes_.size());
  team.rank = rank_;
  team.n_nodes = int(node_start_.size()) - 1;
  team.node = node_;
  team.local_rank = local_rank_;
  team.shares_gpu = shares_gpu_;

  const std::size_t size = pes_.size();
  const bool one_node = team.n_nodes == 1;
  const std::size_t in_node = side == kHostSide ? kSmallWordsOnHost : kSmallWordsOnDevice;
  const std::size_t words = one_node ? in_node / size : kSmallWordsAcrossNodes;
  const std::size_t slots = one_node ? size : doubling_steps(team.n_nodes) + largest_node_;
  team.slot_words =
      round_up(kHeaderWords + std::max<std::size_t>(words, kMinSmallWords), kLineBytes / 8);
  team.inbox_at =
      round_up(sizeof(Team) + size * sizeof(Member) + (3 * size + 1) * sizeof(int), kLineBytes);
  team.directory_at = team.inbox_at + slots * 2 * team.slot_words * 8;
  team.peer_offsets_at = team.directory_at + 2 * size * sizeof(Payload);
  team.scratch_at =
      round_up(team.peer_offsets_at + largest_node_ * sizeof(std::int64_t), kLineBytes);
  // Both sides have the same, since the host chooses a stream's algorithm by its own record.
  if (!one_node) {
    team.scratch_bytes =
        std::max(is_world_ ? kWorldScratchBytes : kTeamScratchBytes, size * 2 * kSliceInNode);
  } else if (side != kHostSide && size > 1) {
    const std::size_t each = (is_world_ ? kWorldStagedBytes : kTeamStagedBytes) / size;
    team.stage_bytes = each / kSliceInNode * kSliceInNode;
  }
  return team;
}

std::uint64_t TeamPlan::bytes(Side side) const {
  const Team team = header(side);
  return std::uint64_t{team.scratch_at} + team.scratch_bytes + 2 * pes_.size() * team.stage_bytes;
}

std::vector<std::byte> TeamPlan::image(Side side, TeamHandle handle, const Job* job,
                                       std::span<const Target> records,
                                       std::span<const std::int64_t> peer_offsets) const {
  Team team = header(side);
  team.handle = handle;
  team.job = job;

  std::vector<std::byte> image(team.scratch_at);
  std::byte* next = image.data();
  const auto append = [&](const auto& value) {
    std::memcpy(next, &value, sizeof value);
    next += sizeof value;
  };
  append(team);
  for (const Target& record : records) append(Member{record, peer_offsets[record.pe]});
  std::ranges::for_each(by_node_, append);
  std::ranges::for_each(node_start_, append);
  std::ranges::for_each(node_of_, append);
  next = image.data() + team.peer_offsets_at;
  for (int k = node_start_[node_]; k < node_start_[node_ + 1]; ++k) {
    append(peer_offsets[pes_[by_node_[k]]]);
  }
  return image;
}

}  // namespace anyshmem::detail
