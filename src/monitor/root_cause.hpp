// Finds the likeliest cause of a stall or failure from what each PE waits for.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace anyshmem::detail {

/// What a roll call has learnt of one PE.
struct PeStatus {
  bool has_answered = false;
  bool has_failed = false;     ///< It had an error of its own, other than a timeout.
  std::uint64_t alone_ns = 0;  ///< The age of its oldest wait that names no PE, or 0.
  std::vector<int> awaited{};  ///< The PEs that its other waits name.
};

struct Root {
  /// The first that applies is chosen. The comments say what `pes` holds.
  enum Kind : std::uint8_t {
    kFailure,  ///< those that have failed
    kSilence,  ///< those that have not answered
    kCycle,    ///< some that each wait for the next, and the last for the first
    kAbsence,  ///< those that are waited for, but do not wait
    kWait,     ///< those with a wait that names no PE
    kNone,     ///< Nobody waits any more.
  };

  Kind kind = kNone;
  std::vector<int> pes{};  ///< Rising, except in a cycle, which starts at its lowest.
  /// For kAbsence and kWait, the PE whose wait is printed. A wait that names no PE is preferred,
  /// then one whose PE others wait for, then the oldest.
  int waiter = -1;
  std::vector<int> free{};  ///< For kWait: the PEs that do not wait, and so may yet end it.
};

/// `statuses` has an entry for each PE of the job.
Root find_root(std::span<const PeStatus> statuses);

}  // namespace anyshmem::detail
