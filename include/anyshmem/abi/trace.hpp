// The counters and the log of events, which kernels and host threads write and the library reads.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <cstdint>

namespace anyshmem::detail {

/// Those up to kAtomic are traffic between two PEs. kProxy is no call, and is never counted.
enum class Activity : std::uint8_t {
  kPut = 0,
  kPutSignal = 1,
  kGet = 2,
  kAtomic = 3,
  kFence = 4,
  kQuiet = 5,
  kWait = 6,
  kTest = 7,
  kBarrier = 8,
  kCollective = 9,
  kReduction = 10,
  kHeap = 11,
  kTeam = 12,
  kProxy = 13,
};

inline constexpr int kNoPeer = -1;

/// Counters come in pairs: calls and bytes for each activity, then bytes written and read for each
/// PE.
ANYSHMEM_INLINE unsigned counter_of(Activity activity) { return 2 * unsigned(activity); }
ANYSHMEM_INLINE unsigned counter_of(int pe, bool reads) {
  return counter_of(Activity::kProxy) + 2 * unsigned(pe) + (reads ? 1 : 0);
}

/// It is written when its call begins, so a call that never ends is in the trace too.
struct TraceEvent {
  std::uint64_t begin_ns;  ///< Written last. By the clock of the processor that made the call.
  std::uint64_t end_ns;    ///< 0 until then.
  std::uint64_t bytes;
  std::uint64_t actor;  ///< A work-group's rank, or the number of a host thread.
  int pe;
  std::uint16_t name;    ///< An index into TraceLog::names, or kNames.
  std::uint16_t thread;  ///< In the work-group.
  Activity activity;
  bool in_kernel;
};

/// One processor's record, in its own memory.
struct TraceLog {
  static constexpr unsigned kNames = 1024;
  /// A copy, since the code that holds the original may be unloaded before the trace is written.
  struct Name {
    std::uint64_t address;
    char text[56];
  };

  std::uint64_t* counters;  ///< Only a GPU's. Each thread of a CPU has its own.
  TraceEvent* events;       ///< Null unless a trace is being made.
  std::uint64_t capacity;
  alignas(128) std::uint64_t offered;  ///< Those beyond the capacity were dropped.
  alignas(128) Name names[kNames];
};

/// For tests, which count the bytes that collectives load and store.
enum class AccessKind : bool { kLoad, kStore };

}  // namespace anyshmem::detail
