#pragma once

#include <anyshmem/collective/rounds.hpp>
#include <array>
#include <map>
#include <set>
#include <shared_mutex>

#include "runtime/host_thread.hpp"
#include "runtime/team_record.hpp"

namespace anyshmem::detail {

/// A barrier of the host that returns whether every member passed true.
bool agree(Call call, Team& team, Signature signature, bool ours);

/// The teams and the host's contexts. Thread-safe.
class Teams {
 public:
  /// For each side: where its records go, and the Job that they point to.
  Teams(const Topology& topology, std::array<Space*, 2> spaces, std::array<const Job*, 2> jobs)
      : topology_(topology), spaces_(spaces), jobs_(jobs) {}

  /// Makes the world and the shared team. Collective, and to be followed by a barrier.
  void make_predefined(Bootstrap& bootstrap);
  [[nodiscard]] Team* world(Side side) const { return world_[side]; }
  [[nodiscard]] Team* shared(Side side) const { return shared_[side]; }

  /// Collective over `parent`. Those who are not among `parent_ranks` get kInvalid. If any member
  /// cannot join, all throw.
  TeamHandle split(Call call, Team& parent, const std::vector<int>& parent_ranks,
                   Signature signature);
  /// Takes the team's contexts with it.
  void destroy(TeamHandle handle);

  /// Collective over the set alone. The team has only a host side, and lasts until finalize.
  TeamHandle active_set(Call call, int start, int stride, int size);

  /// The host's record of the team whose handles hold `address`, or null.
  [[nodiscard]] Team* host_record(std::uintptr_t address) const {
    return address == address_of(world_[kDeviceSide]) ? world_[kHostSide] : look_up(address);
  }

  /// The members' records of the team that has a record, of either side, at `address`.
  [[nodiscard]] std::vector<Target> records_of(std::uintptr_t address) const;

  Context create_context(TeamHandle handle);
  void destroy_context(Context context);
  [[nodiscard]] bool knows(Context context) const;

 private:
  using Offsets = std::array<std::uint64_t, 2>;
  static constexpr std::uint64_t kNoRecord = ~std::uint64_t{0};

  struct Entry {
    Offsets offsets;
    std::array<std::vector<Target>, 2> records;
    Team* host;
    std::set<Context> contexts;
  };

  [[nodiscard]] Team* record_at(Side side, std::uint64_t offset) const;
  [[nodiscard]] Team* look_up(std::uintptr_t address) const;
  Offsets allocate(const TeamPlan& plan);
  void release(Offsets offsets);
  /// Maps the members' records and writes ours.
  TeamHandle install(const TeamPlan& plan, Offsets ours, const std::vector<Offsets>& members);

  const Topology& topology_;
  std::array<Space*, 2> spaces_;
  std::array<const Job*, 2> jobs_;
  std::array<Team*, 2> world_{};
  std::array<Team*, 2> shared_{};
  std::atomic<std::uint64_t> serial_{0};

  mutable std::shared_mutex mutex_;
  std::map<std::uintptr_t, Entry> entries_;  ///< By the address in the handle.
  std::map<std::uint64_t, TeamHandle> active_sets_;
};

}  // namespace anyshmem::detail
