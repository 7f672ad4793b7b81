#pragma once

#include <anyshmem/detail/coll/rounds.hpp>
#include <array>
#include <deque>
#include <map>
#include <shared_mutex>

#include "backend/host_thread.hpp"
#include "team/team_record.hpp"

namespace anyshmem::detail {

/// Stands for a list of members, in its order.
std::uint64_t digest_of(const std::vector<int>& ranks);

/// A barrier of the host that returns whether every member passed true.
bool agree(Call call, Team& team, Signature signature, bool ours);
bool agree(Rounds<HostThread>& rounds, bool ours);
/// The same for whether all passed one value.
bool are_equal(Call call, Team& team, Signature signature, std::uint64_t ours);

/// The first Error among this PE's steps of a collective call. It is held back so that the PE still
/// takes part in the rounds.
class FirstFailure {
 public:
  /// Does nothing after a failure.
  template <class Step>
  void attempt(Step step) {
    try {
      if (!cause_) step();
    } catch (const JobError&) {
      throw;
    } catch (const Error& error) {
      cause_ = error.what();
    }
  }
  explicit operator bool() const { return cause_.has_value(); }
  [[nodiscard]] std::string cause_or(const char* elsewhere) const {
    return cause_.value_or(elsewhere);
  }

 private:
  std::optional<std::string> cause_;
};

/// This PE's teams, and their records. Thread-safe.
class Teams {
 public:
  /// Where a member's records lie in its arenas, by Side.
  using Offsets = std::array<std::uint64_t, 2>;
  static constexpr std::uint64_t kNoRecord = ~std::uint64_t{0};

  /// For each side: where its records go, and the Job that they point to.
  Teams(const Topology& topology, std::array<Space*, 2> spaces, std::array<const Job*, 2> jobs)
      : topology_(topology), spaces_(spaces), jobs_(jobs) {}

  /// Makes the predefined teams. Collective, and to be followed by a barrier.
  void make_predefined(Bootstrap& bootstrap);
  /// Their records, in the order of their handles.
  using Predefined = std::array<Team*, kPredefinedTeams>;
  [[nodiscard]] const Predefined& predefined(Side side) const { return predefined_[side]; }
  [[nodiscard]] Team* world(Side side) const { return predefined_[side].front(); }
  /// The handle by which the program knows the team of one of the host's records.
  [[nodiscard]] TeamHandle public_handle(const Team& record) const;

  /// Collective over `parent`. A PE that is not among its `parent_ranks` gets kInvalid. If any
  /// member cannot join, or the members of one team pass different lists, all throw.
  TeamHandle split(Call call, Team& parent, const std::vector<int>& parent_ranks,
                   Signature signature);
  /// Gives every member's Payload to all of them, in rank order.
  using Allgather = std::function<std::vector<Payload>(Payload ours)>;
  /// The same for a team of `pes`, which only they call. They meet by the caller's means.
  TeamHandle join(const std::vector<int>& pes, const Allgather& allgather);
  /// The calls that are queued on streams still find the team.
  void destroy(TeamHandle handle);
  /// These count a call on a stream, for a team that can be destroyed.
  void note_queued(TeamHandle handle);
  void note_captured(TeamHandle handle);

  /// Maps the members' records and writes ours.
  TeamHandle install(const TeamPlan& plan, Offsets ours, const std::vector<Offsets>& members);

  /// The host's record of the team whose handles hold `address`, or null.
  [[nodiscard]] Team* host_record(std::uintptr_t address) const {
    return address == address_of(world(kDeviceSide)) ? world(kHostSide) : look_up(address);
  }

  /// The members' records of the team that has a record, of either side, at `address`.
  [[nodiscard]] std::vector<Target> records_of(std::uintptr_t address) const;

 private:
  struct Entry {
    Offsets offsets;
    std::array<std::vector<Target>, 2> records;
    Team* host;
    std::uint32_t queued = 0;
    bool captured = false;
  };

  /// The kernels' record of a destroyed team.
  struct Retired {
    std::uint64_t offset;
    std::uint32_t queued;
    bool captured;
  };

  [[nodiscard]] Team* record_at(Side side, std::uint64_t offset) const;
  [[nodiscard]] Team* look_up(std::uintptr_t address) const;
  /// `offer` gathers the members' offers, and `agree` says whether all callers have succeeded.
  TeamHandle make(const std::vector<int>& pes, const Allgather& offer,
                  const std::function<bool(bool)>& agree);
  Offsets allocate(const TeamPlan& plan);
  bool release_resting();  ///< Returns whether there were any such records.
  void release(Offsets offsets);
  void retire(Retired record);
  /// Invalidates the record unless queued calls still need it, and returns whether it has.
  bool try_invalidate(const Retired& record);

  const Topology& topology_;
  std::array<Space*, 2> spaces_;
  std::array<const Job*, 2> jobs_;
  std::array<Predefined, 2> predefined_{};
  std::atomic<std::uint64_t> serial_{0};

  mutable std::shared_mutex mutex_;
  std::map<std::uintptr_t, Entry> entries_;  ///< By the address in the handle.

  std::mutex retiring_;
  std::vector<Retired> awaited_;       ///< Those that queued calls still need.
  std::deque<std::uint64_t> resting_;  ///< The offsets of the others, oldest first.
};

}  // namespace anyshmem::detail
