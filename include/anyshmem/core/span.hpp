// Counting and timing of calls. On a CPU every call is counted. A GPU's kernels have no code for it
// unless their unit is built with ANYSHMEM_TRACE.
#pragma once

#include <anyshmem/core/check.hpp>

namespace anyshmem::detail {

/// Those up to kAtomic are traffic between two PEs. kProxy is no call, and is never counted.
enum class Activity : std::uint8_t {
  kPut,
  kPutSignal,
  kGet,
  kAtomic,
  kFence,
  kQuiet,
  kWait,
  kTest,
  kBarrier,
  kCollective,
  kReduction,
  kHeap,
  kTeam,
  kProxy,
};

inline constexpr int kNoPeer = -1;

/// Counters come in pairs: calls and bytes for each activity, then bytes written and read for each
/// PE.
ANYSHMEM_INLINE unsigned counter_of(Activity activity) { return 2 * unsigned(activity); }
ANYSHMEM_INLINE unsigned counter_of(int pe, bool reads) {
  return counter_of(Activity::kProxy) + 2 * unsigned(pe) + (reads ? 1 : 0);
}

template <class Add>
ANYSHMEM_INLINE void count_call(std::uint64_t* counters, Activity activity, int pe,
                                std::uint64_t bytes, Add add) {
  add(counters + counter_of(activity), 1);
  if (bytes == 0) return;
  add(counters + counter_of(activity) + 1, bytes);
  if (activity <= Activity::kAtomic)
    add(counters + counter_of(pe, activity == Activity::kGet), bytes);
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

ANYSHMEM_INLINE unsigned intern(TraceLog& log, const char* text) {
  const std::uint64_t address = address_of(text);
  ANYSHMEM_NO_UNROLL
  for (unsigned probe = 0; probe < TraceLog::kNames; ++probe) {
    const unsigned index =
        (unsigned(address * 0x9e3779b97f4a7c15 >> 32) + probe) % TraceLog::kNames;
    TraceLog::Name& name = log.names[index];
    std::uint64_t held = device::load_relaxed(&name.address);
    if (held == 0) held = device::atomic(AtomicOp::kCompareSwap, &name.address, address, held);
    ANYSHMEM_NO_UNROLL
    for (unsigned i = 0; held == 0 && i < sizeof name.text && text[i] != 0; ++i) {
      name.text[i] = text[i];
    }
    if (held == 0 || held == address) return index;
  }
  return TraceLog::kNames;
}

/// Returns null if the event is not kept. Tests never are: one loop of them would fill the log.
ANYSHMEM_INLINE TraceEvent* add_event(TraceLog& log, const char* name, Activity activity, int pe,
                                      std::uint64_t bytes) {
  if (log.events == nullptr || activity == Activity::kTest) return nullptr;
  const std::uint64_t index = device::atomic(AtomicOp::kAdd, &log.offered, std::uint64_t{1});
  if (index >= log.capacity) return nullptr;
  TraceEvent* event = log.events + index;
  event->activity = activity;
  event->pe = pe;
  event->bytes = bytes;
  event->name = std::uint16_t(intern(log, name));
  return event;
}

ANYSHMEM_INLINE void place_in_kernel(TraceEvent& event) {
  event.in_kernel = true;
  event.actor = device::group_rank();
  event.thread = std::uint16_t(device::thread_rank());
}

/// The library overloads this for the group of a host thread.
template <class G>
ANYSHMEM_INLINE bool in_kernel(G /*group*/) {
  return true;
}

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)

#if defined(ANYSHMEM_TRACE)
inline constexpr bool kTraced = true;
#else
inline constexpr bool kTraced = false;
#endif

// A template only so that a unit without ANYSHMEM_TRACE does not compile it.
template <class Log = TraceLog>
ANYSHMEM_OUTLINE TraceEvent* open_span(const Job* job, const char* name, Activity activity, int pe,
                                       std::uint64_t bytes, bool /*in_kernel*/) {
  if (job == nullptr) return nullptr;
  Log& log = *job->log;
  count_call(log.counters, activity, pe, bytes, [](std::uint64_t* counter, std::uint64_t more) {
    device::atomic(AtomicOp::kAdd, counter, more);
  });
  TraceEvent* event = add_event(log, name, activity, pe, bytes);
  if (event == nullptr) return nullptr;
  place_in_kernel(*event);
  event->begin_ns = device::now_ns();
  return event;
}

struct Uncounted {
  ANYSHMEM_INLINE Uncounted() {}  // Were it trivial, nvcc would call each use unused.
};

#else

inline constexpr bool kTraced = true;

ANYSHMEM_EXPORT TraceEvent* open_span(const Job* job, const char* name, Activity activity, int pe,
                                      std::uint64_t bytes, bool in_kernel);

/// While it lives, this thread's calls are steps of one that has been counted already.
class Uncounted {
 public:
  ANYSHMEM_BOTH Uncounted();
  Uncounted(const Uncounted&) = delete;
  Uncounted& operator=(const Uncounted&) = delete;
  ANYSHMEM_BOTH ~Uncounted();
};

#endif

/// Counts a call once for its group, and times it to the end of the scope. Make it after the
/// checks: `pe` must be one of the world.
template <class G>
class Span {
 public:
  ANYSHMEM_INLINE Span([[maybe_unused]] G group, [[maybe_unused]] Call call,
                       [[maybe_unused]] Activity activity, [[maybe_unused]] std::uint64_t bytes = 0,
                       [[maybe_unused]] int pe = kNoPeer) {
    if constexpr (kTraced) {
      const Job* job = job_of(call);
      if (group.rank() == 0) {
        const char* name = device::kIsGpu && kChecked ? plain_name(call.name) : call.name;
        event_ = open_span(job, name, activity, pe, bytes, in_kernel(group));
      }
      // No peer may see an effect of the call before its start has been noted.
      if (!std::is_base_of_v<Thread, G> && job != nullptr && job->log->events != nullptr) {
        group.sync();
      }
    }
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ANYSHMEM_INLINE ~Span() {
    if (kTraced && event_ != nullptr) device::store_relaxed(&event_->end_ns, device::now_ns());
  }

 private:
  TraceEvent* event_ = nullptr;
};

}  // namespace anyshmem::detail
