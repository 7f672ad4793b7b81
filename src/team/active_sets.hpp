#pragma once

#include "team/teams.hpp"

namespace anyshmem::detail {

/// The teams that stand for active sets. A set has one for each symmetric pSync, which is how the
/// collectives of several threads tell each other apart. Each is made at its first use, has only a
/// host side, and lasts until finalize. Thread-safe.
///
/// The members have no team on which to exchange the offsets of their records. So each lists its
/// own, starting at the world's record, and looks through the lists of the others.
class ActiveSets {
 public:
  static constexpr std::uint64_t kNoSync = ~std::uint64_t{0};

  ActiveSets(const Topology& topology, Space& host_space, Teams& teams)
      : topology_(topology), space_(host_space), teams_(teams) {}

  /// The first call for a set is collective over it. The set must fit in the job and include this
  /// PE. `sync` is the offset of its pSync in the heap.
  TeamHandle team_of(Call call, int start, int stride, int size, std::uint64_t sync);
  /// The same for the `size` PEs that call with one `id`, in the order of their ranks. They find
  /// each other in the lists of all PEs.
  TeamHandle team_with_id(Call call, std::uint64_t id, int size, int rank);

 private:
  /// The set, and its pSync.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  /// An entry of a list. It lies right behind its record, and is named by its offset.
  struct Listing {
    std::uint64_t set;
    std::uint64_t sync;
    std::uint64_t next;
    std::uint64_t is_ready;  ///< Until its owner has filled the record in, nobody may write to it.
  };

  /// What has been read of a PE's list, so that no entry is read twice.
  struct Seen {
    std::mutex mutex;
    std::uint64_t newest = 0;
    std::map<Key, std::uint64_t> unclaimed;
  };

  /// The first halves of the keys that stand for no active set.
  static constexpr std::uint64_t kRankWithId = std::uint64_t{2} << 62;
  static constexpr std::uint64_t kListOfPes = std::uint64_t{3} << 62;

  /// `members` lists the PEs, if the team has to be made.
  TeamHandle team_under(Call call, Key key, const std::function<std::vector<int>()>& members);
  std::uint64_t allocate(std::uint64_t bytes);
  TeamHandle make_team(Call call, const std::vector<int>& pes, Key key);
  Listing& list(std::uint64_t offset, Key key);
  /// Takes the first listing of `pe` that `matches`. Its offset is 0 if there is none yet.
  std::pair<Key, std::uint64_t> claim_listing(Call call, int pe,
                                              const std::function<bool(Key)>& matches);

  const Topology& topology_;
  Space& space_;
  Teams& teams_;
  std::shared_mutex mutex_;
  std::map<Key, TeamHandle> by_key_;  ///< Invalid while a thread is making the team.
  std::map<int, Seen> seen_;
};

}  // namespace anyshmem::detail
