// Kernels cannot print, so they report errors and stalls as numbers. The host makes the sentences.
#pragma once

#include <anyshmem/abi/site.hpp>
#include <anyshmem/abi/state.hpp>

namespace anyshmem::detail {

/// Each comment says what an ErrorRecord's a, b, c and d hold. Most waits come first.
enum class Cause : std::uint32_t {
  kWaitStalled = 0,  ///< address; wanted; seen; comparison, width and kind of number, a byte each
  kPollStalled = 1,  ///< the same, and in the high half of d 1 + the PE of an atomic
  kCollectiveStalled = 2,  ///< team record; epoch; the team's own timeout
  kProxyStalled = 3,       ///< PE, or -1 for all; opcode
  kActiveSetStalled = 4,   ///< the PE waited for; or -1, and how many have not been found
  kLockStalled = 5,        ///< address; the PE ahead in the queue, or -1 while handing over
  kMailboxStalled = 6,
  kNotInitialized = 7,
  kBadPe = 8,           ///< PE; team size
  kBadRoot = 9,         ///< root; team size
  kBadAddress = 10,     ///< address; bytes; whether only a strict job refuses it
  kNullPointer = 11,    ///< bytes
  kMisaligned = 12,     ///< address; width
  kOverlap = 13,        ///< dest; source
  kBadComparison = 14,  ///< comparison
  kBadSignalOp = 15,    ///< operation
  kBadTeam = 16,        ///< handle
  kBadContext = 17,     ///< handle
  kLockNotHeld = 18,    ///< address
  kDivergent = 19,      ///< 1 for a wave, 0 for a work-group, 2 for a warpgroup
  kSecondCaller = 20,
  kMismatch = 21,     ///< our header, with theirs in the high half; our size; theirs; their PE
  kUnequalPair = 22,  ///< their PE; the bytes that they send; the bytes that we expect
  kStaleGraph = 23,   ///< what is Revoked
  kBadStride = 24,    ///< stride; the elements of a block
  kBadBox = 25,       ///< dimension; start; boundary
  kBadTensor = 26,    ///< dimensions; the bytes of an element
  kBadNumbers = 27,   ///< the bytes of an element
  kBadCount = 28,     ///< PE; its count of rows; the rows that are left; 1 for dest, 0 for source
  kGlobalExit = 40,   ///< status. It is a kernel's request, and no fault.
  kWarpgroupStalled = 41,  ///< A wait too.
  kRankStalled = 50,       ///< A wait of dispatch or combine: the PE; its rank
  kBadExpert = 51,         ///< rank; token; its choice; the number of experts
  kOtherChoice = 52,       ///< rank; token; its choice; the one that was dispatched
  kTooManyRows = 53,       ///< rank; expert, or -1 for all; rows; room
  kRanksDisagree = 54,     ///< our rank in the high half, and theirs; the term; our value; theirs
};

struct ErrorRecord {
  Cause cause;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
  std::uint64_t d = 0;
};

enum Comparison : int {
  kEqual = 0,
  kNotEqual = 1,
  kGreater = 2,
  kGreaterEqual = 3,
  kLess = 4,
  kLessEqual = 5
};

/// In place of a Comparison, where the program makes its own.
inline constexpr unsigned kAnyChange = 0xff;

enum class Number : std::uint8_t { kUnsigned = 0, kSigned = 1, kFloat = 2 };

/// Why a slow wait reports: it has stalled, the host has asked every wait to report (a roll call),
/// or it has timed out, which is a fault like any other.
enum class ReportKind : std::uint32_t { kNone = 0, kStall = 1, kAnswer = 2, kFault = 3 };

/// An ErrorRecord, with the call and the work-group in which it arose.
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

/// What kernels and the host's monitor tell each other about stalls and faults. It is in pinned
/// memory.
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
  std::uint64_t since;    ///< 0 at first.
  std::uint8_t reported;  ///< The two bits above, and the last roll call that it answered.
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

/// The waiting threads of a GPU share this in its own memory, so that only one of them at a time
/// polls the host's.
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
