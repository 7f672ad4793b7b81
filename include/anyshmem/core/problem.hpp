// How code that cannot print says what is wrong. The host turns these into sentences.
#pragma once

#include <anyshmem/core/site.hpp>
#include <anyshmem/core/state.hpp>
#include <anyshmem/device/device.hpp>

namespace anyshmem::detail {

/// The comments name a Problem's a, b, c and d.
enum class Cause : std::uint32_t {
  kWaitStalled,        ///< address; wanted; seen; comparison, width and kind of number, a byte each
  kPollStalled,        ///< the same, and in the high half of d 1 + the PE of an atomic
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

enum Comparison : int { kEqual, kNotEqual, kGreater, kGreaterEqual, kLess, kLessEqual };

/// In place of a Comparison, where the program makes its own.
inline constexpr unsigned kAnyChange = 0xff;

enum class Number : std::uint8_t { kUnsigned, kSigned, kFloat };

/// Why a slow wait speaks: it has stalled, it answers a roll call, or it has timed out, which
/// is a fault like any other.
enum class Verdict : std::uint32_t { kGoOn, kStall, kAnswer, kFault };

/// A Problem, with where it arose.
struct Report {
  static constexpr unsigned kNameBytes = 64;
  static constexpr unsigned kMaxAbsent = 16;

  Problem problem;
  char call[kNameBytes];
  char file[kNameBytes];  ///< Without its folder. Only if `line` is not 0.
  std::uint32_t line;
  Verdict verdict;  ///< Of a wait.
  std::uint64_t waited_ns;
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

  alignas(128) std::uint16_t stop;    ///< From the host: waits must give up.
  std::uint16_t roll;                 ///< From the host: the roll call that is open, or 0.
  std::uint32_t stalls_read;          ///< From the host: stall tickets below this are dealt with.
  alignas(128) std::uint32_t stalls;  ///< How many threads have stalled, reported or not.
  Report stall[kStalls];
  Report fault;  ///< The first one.
};

/// After a failure, waits give up. A kernel that still calls them this much later is in a loop that
/// will never end, so its threads are ended.
inline constexpr std::uint64_t kLeaveWithinNs = 250'000'000;

/// A wait answers a roll call only once it has lasted this long.
inline constexpr std::uint64_t kLongWaitNs = 10'000'000;

/// Roll calls are numbered from 1 to this, and then from 1 again.
inline constexpr unsigned kLastRoll = 0x3f;

/// A wait that has become slow. It lives on the stack, where it costs a kernel no registers.
struct SlowWait {
  static constexpr unsigned kHasSpoken = 0x40;
  static constexpr unsigned kHasTimedOut = 0x80;

  const Job* job;
  const char* call;
  Problem problem;
  std::uint64_t since;  ///< 0 at first.
  std::uint8_t said;    ///< The two bits above, and the last roll call that it answered.

  ANYSHMEM_BOTH std::uint64_t waited_ns() {
    const std::uint64_t now = device::now_ns();
    if (since == 0) since = now;
    return now - since;
  }

  /// A loop of the program may be doing work between its polls, so it never times out.
  ANYSHMEM_BOTH Verdict judge(std::uint64_t waited, unsigned roll) {
    const bool is_overdue = waited > job->timeout_ns;
    if (is_overdue && problem.cause != Cause::kPollStalled && (said & kHasTimedOut) == 0) {
      said |= kHasTimedOut | kHasSpoken;
      return Verdict::kFault;
    }
    if (roll != 0 && roll != (said & kLastRoll) && waited > kLongWaitNs) {
      said = std::uint8_t((said & kHasTimedOut) | kHasSpoken | roll);
      return Verdict::kAnswer;
    }
    if ((waited <= job->report_ns && !is_overdue) || (said & kHasSpoken) != 0) {
      return Verdict::kGoOn;
    }
    said |= kHasSpoken;
    return Verdict::kStall;
  }
};

/// A thread that works for longer than this between its polls is not waiting.
inline constexpr std::uint64_t kWorkPerPollNs = 200'000;

/// A loop of the program's own in a GPU's kernel, as far as a sample of its polls shows it.
struct SampledLoop {
  std::uint64_t thread;   ///< Its rank in the grid. Only that thread writes what follows.
  std::uint64_t last_ns;  ///< Of its latest sample, or 0 if the record is free.
  std::uint64_t samples;
  SlowWait wait;
};

/// What waiting threads share, in the GPU's memory, so that only one at a time looks across the
/// bus.
struct Vigil {
  static constexpr unsigned kLoops = 8;

  std::uint64_t stopped_at;  ///< When a thread first saw Watch::stop, or 0.
  std::uint32_t lock;
  std::uint32_t stalls;
  std::uint32_t stalls_read;
  std::uint32_t roll;
  std::uint32_t faults;
  std::uint32_t batches_claimed;
  SampledLoop loops[kLoops];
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

/// Copies what follows the last slash, as far as it fits.
ANYSHMEM_INLINE void copy_name(char* to, const char* from) {
  unsigned length = 0;
  ANYSHMEM_NO_UNROLL
  for (; *from != 0; ++from) {
    if (length + 1 < Report::kNameBytes) to[length++] = *from;
    if (*from == '/') length = 0;
  }
  to[length] = 0;
}

/// Fills in the problem, the call with its place, and who is absent.
ANYSHMEM_INLINE void describe(Report& report, const char* call, const Problem& problem) {
  report.problem = problem;
  asm volatile("" ::: "memory");  // One part at a time takes fewer registers.
  report.line = 0;
  if (const Site* site = Site::behind(call)) {
    report.line = site->line;
    copy_name(report.file, site->file);
  }
  copy_name(report.call, plain_name(call));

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
