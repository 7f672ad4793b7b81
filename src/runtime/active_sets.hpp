#pragma once

#include "runtime/teams.hpp"

namespace anyshmem::detail {

/// The teams that stand for active sets. Each is made at its first use, has only a host side, and
/// lasts until finalize. Thread-safe.
///
/// The members have no team on which to trade the offsets of their records. So each puts its record
/// in a list that starts at the world's, and looks through the lists of the others.
class ActiveSets {
 public:
  ActiveSets(const Topology& topology, Space& host_space, Teams& teams)
      : topology_(topology), space_(host_space), teams_(teams) {}

  /// At first, collective over the set alone, which must fit in the job and include this PE.
  TeamHandle team_of(Call call, int start, int stride, int size);

 private:
  Team& list_record(std::uint64_t offset, std::uint64_t key);
  /// The offset of the record that `pe` has listed under `key`, or 0.
  [[nodiscard]] std::uint64_t find_record(Call call, int pe, std::uint64_t key) const;

  const Topology& topology_;
  Space& space_;
  Teams& teams_;
  std::shared_mutex mutex_;
  std::map<std::uint64_t, TeamHandle> by_key_;
};

}  // namespace anyshmem::detail
