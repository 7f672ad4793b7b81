// How code that cannot print says what is wrong. The host turns these into sentences.
#pragma once

#include <anyshmem/core/state.hpp>
#include <anyshmem/device/device.hpp>

namespace anyshmem::detail {

/// The comments name a Problem's a, b, c and d.
enum class Cause : std::uint32_t {
  kWaitStalled,        ///< address; wanted; seen; comparison, width and kind of number, a byte each
  kCollectiveStalled,  ///< team record; epoch
  kProxyStalled,       ///< PE, or -1 for all; verb
  kActiveSetStalled,   ///< the PE waited for
  kLockStalled,        ///< address; the PE ahead in the queue, or -1 while handing over
  kMailboxStalled,
  kNotInitialized,
  kBadPe,          ///< PE; team size
  kBadRoot,        ///< root; team size
  kBadAddress,     ///< address; bytes
  kNullPointer,    ///< bytes
  kMisaligned,     ///< address; width
  kOverlap,        ///< dest; source
  kBadComparison,  ///< comparison
  kBadSignalOp,    ///< operation
  kBadTeam,        ///< handle
  kStaleTeam,      ///< handle
  kBadContext,     ///< handle
  kLockNotHeld,    ///< address
  kDivergent,      ///< 1 for a wave, 0 for a work-group
  kSecondCaller,
  kMismatch,     ///< our header, with theirs in the high half; our size; theirs; their PE
  kUnequalPair,  ///< their PE; the bytes that they send; the bytes that we expect
  kStaleGraph,   ///< what is Gone
};

struct Problem {
  Cause cause;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
  std::uint64_t d = 0;
};

enum class Number : std::uint8_t { kUnsigned, kSigned, kFloat };

/// A Problem, with where it arose.
struct Report {
  static constexpr unsigned kNameBytes = 64;
  static constexpr unsigned kMaxAbsent = 16;

  Problem problem;
  char call[kNameBytes];
  std::uint64_t group;
  std::uint64_t groups;    ///< 0 on the host.
  std::uint64_t resident;  ///< How many work-groups can run at once, if known.
  std::uint32_t threads;
  std::uint32_t n_absent;
  int absent[kMaxAbsent];  ///< The first of the PEs of this node that a collective waits for.
  std::uint64_t ticket;    ///< Written last.
};

/// The host's view of kernels in trouble, in pinned memory.
struct Watch {
  static constexpr unsigned kStalls = 16;

  alignas(128) std::uint32_t stop;    ///< From the host: waits must give up.
  std::uint32_t stalls_read;          ///< From the host: stall tickets below this are dealt with.
  alignas(128) std::uint32_t stalls;  ///< How many threads have stalled, reported or not.
  Report stall[kStalls];
  Report fault;  ///< The first one.
};

/// What waiting threads share, in the GPU's memory, so that only one at a time looks across the
/// bus.
struct Vigil {
  std::uint64_t stopped_at;  ///< When a thread first saw Watch::stop, or 0.
  std::uint32_t lock;
  std::uint32_t stalls;
  std::uint32_t stalls_read;
  std::uint32_t faults;
  std::uint32_t batches_claimed;
};

/// After a failure, waits give up. A kernel that still calls them this much later is in a loop that
/// will never end, so its threads are ended.
inline constexpr std::uint64_t kLeaveWithinNs = 250'000'000;

/// A wait that has become slow. It lives on the stack, where it costs a kernel no registers.
struct SlowWait {
  const Job* job;
  const char* call;
  Problem problem;
  std::uint64_t since;  ///< 0 at first.
  bool reported;

  enum Verdict { kGoOn, kReport, kTimeOut };

  ANYSHMEM_BOTH std::uint64_t waited_ns() {
    const std::uint64_t now = device::now_ns();
    if (since == 0) since = now;
    return now - since;
  }

  ANYSHMEM_BOTH Verdict judge(std::uint64_t waited) {
    if (waited > job->timeout_ns) return kTimeOut;
    if (waited <= job->report_ns || reported) return kGoOn;
    reported = true;
    return kReport;
  }
};

/// Whether a member of this node has begun a round. Within one node its greeting shows that.
ANYSHMEM_INLINE bool has_arrived(const Team& team, int rank, std::uint32_t epoch) {
  if (team.n_nodes == 1) {
    const unsigned greeting = Team::word_at(team.inbox_at, team.slot_words, epoch, rank, 0);
    return device::load_relaxed(team.at<std::uint64_t>(greeting)) >> 32 == epoch;
  }
  const auto* theirs = reinterpret_cast<const Team*>(team.members()[rank].record.direct);
  return std::int32_t(device::load_relaxed(&theirs->entered) - epoch) >= 0;
}

/// Fills in all but the position and the ticket.
ANYSHMEM_INLINE void describe(Report& report, const char* call, const Problem& problem) {
  report.problem = problem;
  asm volatile("" ::: "memory");  // One part at a time takes fewer registers.
  unsigned length = 0;
  ANYSHMEM_NO_UNROLL
  for (; length + 1 < Report::kNameBytes && call[length] != 0; ++length) {
    report.call[length] = call[length];
  }
  report.call[length] = 0;

  unsigned n_absent = 0;
  if (problem.cause == Cause::kCollectiveStalled) {
    const Team& team = *pointer_to<Team>(problem.a);
    ANYSHMEM_NO_UNROLL
    for (int rank = 0; rank < team.size; ++rank) {
      const Target peer = team.members()[rank].record;
      if (peer.direct == nullptr || rank == team.rank) continue;
      if (has_arrived(team, rank, std::uint32_t(problem.b))) continue;
      if (n_absent < Report::kMaxAbsent) report.absent[n_absent] = peer.pe;
      ++n_absent;
    }
  }
  report.n_absent = n_absent;
}

}  // namespace anyshmem::detail
