#pragma once

#include <anyshmem/detail/coll/rounds.hpp>
#include <map>
#include <mutex>
#include <optional>

#include "backend/host_thread.hpp"
#include "memory/space.hpp"
#include "team/channel_layout.hpp"

namespace anyshmem::detail {

/// The channels of this PE's teams. A team has none until it is prepared. Thread-safe.
class Channels {
 public:
  struct Options {
    int multiprocessors = 0;  ///< 0: one for each channel.
    double timeout_s = 0;     ///< 0: the job's.
  };

  struct Prepared {
    ChannelLayout layout;
    unsigned usable;  ///< How many of the channels a call may use.
    bool is_capped;
  };

  /// `job` is the one that kernels read. If the GPU `is_overbooked`, a late PE may still have to
  /// run a kernel that needs whole multiprocessors, as matrix products do. So the calls that wait
  /// for it keep to half their share, and let no other kernel start beside them.
  Channels(Space& space, const Job* job, int multiprocessors, bool is_overbooked)
      : space_(space),
        job_(job),
        multiprocessors_(is_overbooked ? (multiprocessors + 1) / 2 : multiprocessors),
        is_overbooked_(is_overbooked) {}

  /// These take the host's record of a team.
  [[nodiscard]] std::optional<Prepared> find(const Team& team) const;
  /// Collective. If any member has no room, all throw OutOfMemory.
  Prepared prepare(Call call, Team& team, Options options);
  /// Notes that so many work-groups will count themselves finished, or that a graph holds a call.
  void note_queued(const Team& team, unsigned groups);
  void note_captured(const Team& team);
  /// The calls that are queued on streams still find the channels.
  void destroy(const Team& team);

 private:
  struct Entry {
    Prepared prepared{};
    unsigned channels = 0;
    std::uint32_t queued = 0;
    bool captured = false;

    [[nodiscard]] std::uint64_t bytes() const {
      return std::uint64_t{channels} * prepared.layout.channel_bytes;
    }
    [[nodiscard]] Team* record(unsigned channel) const;
  };

  Entry create(Rounds<HostThread>& rounds);
  [[nodiscard]] std::uint64_t affordable_bytes();
  void allocate(Entry& entry);
  void connect(Entry& entry, const Team& team, const Payload* offsets);
  void release(const Entry& entry);
  void release_finished();

  Space& space_;
  const Job* job_;
  int multiprocessors_;
  bool is_overbooked_;

  mutable std::recursive_mutex mutex_;  ///< Guards what follows. Never held across a round.
  std::map<const Team*, Entry> entries_;
  std::vector<Entry> awaited_;  ///< Those of destroyed teams, which queued calls still need.
  std::size_t kept_for_graphs_ = 0;
  std::uint64_t bytes_in_use_ = 0;
};

}  // namespace anyshmem::detail
