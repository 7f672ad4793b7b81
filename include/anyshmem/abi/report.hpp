// How code that cannot print says what is wrong. The host turns these into sentences.
#pragma once

#include <anyshmem/abi/site.hpp>
#include <anyshmem/abi/state.hpp>

namespace anyshmem::detail {

/// The comments name a ErrorRecord's a, b, c and d.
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
  kStaleGraph,   ///< what is Revoked
};

struct ErrorRecord {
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
enum class ReportKind : std::uint32_t { kNone, kStall, kAnswer, kFault };

/// A ErrorRecord, with where it arose.
struct Report {
  static constexpr unsigned kNameBytes = 64;
  static constexpr unsigned kMaxAbsent = 16;

  ErrorRecord problem;
  char call[kNameBytes];
  char file[kNameBytes];  ///< Without its folder. Only if `line` is not 0.
  std::uint32_t line;
  ReportKind kind;  ///< Of a wait.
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
struct HostStatus {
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
  static constexpr unsigned kHasReported = 0x40;
  static constexpr unsigned kHasTimedOut = 0x80;

  const Job* job;
  const char* call;
  ErrorRecord problem;
  std::uint64_t since;  ///< 0 at first.
  std::uint8_t said;    ///< The two bits above, and the last roll call that it answered.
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
struct DeviceWaitState {
  static constexpr unsigned kLoops = 8;

  std::uint64_t stopped_at;  ///< When a thread first saw HostStatus::stop, or 0.
  std::uint32_t lock;
  std::uint32_t stalls;
  std::uint32_t stalls_read;
  std::uint32_t roll;
  std::uint32_t faults;
  std::uint32_t batches_claimed;
  SampledLoop loops[kLoops];
};

}  // namespace anyshmem::detail
