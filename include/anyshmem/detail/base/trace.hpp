// Counting and timing of calls. On a CPU every call is counted. A GPU's kernels have no code for it
// unless their unit is built with ANYSHMEM_TRACE.
#pragma once

#include <anyshmem/abi/trace.hpp>
#include <anyshmem/detail/base/check.hpp>

namespace anyshmem::detail {

template <class Add>
ANYSHMEM_INLINE void count_call(std::uint64_t* counters, Activity activity, int pe,
                                std::uint64_t bytes, Add add) {
  add(counters + counter_of(activity), 1);
  if (bytes == 0) return;
  add(counters + counter_of(activity) + 1, bytes);
  if (activity <= Activity::kAtomic)
    add(counters + counter_of(pe, activity == Activity::kGet), bytes);
}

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

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)

#if defined(ANYSHMEM_TRACE)
inline constexpr bool kTraced = true;
#else
inline constexpr bool kTraced = false;
#endif

// A template only so that a unit without ANYSHMEM_TRACE does not compile it.
template <class Log = TraceLog>
ANYSHMEM_OUTLINE TraceEvent* begin_trace(const Job* job, const char* name, Activity activity,
                                         int pe, std::uint64_t bytes) {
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

#endif

/// Counts a call, and begins its event. The library specializes this for a host thread.
template <class G>
struct Tracer {
  ANYSHMEM_INLINE static TraceEvent* begin(const Job* job, const char* name, Activity activity,
                                           int pe, std::uint64_t bytes) {
    if constexpr (kTraced) return begin_trace(job, name, activity, pe, bytes);
    return nullptr;
  }
};

/// Counts a call once for its group, and times it to the end of the scope. Make it after the
/// checks: `pe` must be one of the world.
template <class G>
class TraceScope {
 public:
  ANYSHMEM_INLINE TraceScope([[maybe_unused]] G group, [[maybe_unused]] Call call,
                             [[maybe_unused]] Activity activity,
                             [[maybe_unused]] std::uint64_t bytes = 0,
                             [[maybe_unused]] int pe = kNoPeer) {
    if constexpr (kTraced) {
      const Job* job = job_of(call);
      if (group.rank() == 0) {
        const char* name = device::kIsGpu && kChecked ? plain_name(call.name) : call.name;
        event_ = Tracer<G>::begin(job, name, activity, pe, bytes);
      }
      // No peer may see an effect of the call before its start has been noted.
      if (!std::is_base_of_v<Thread, G> && job != nullptr && job->log->events != nullptr) {
        group.sync();
      }
    }
  }
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ANYSHMEM_INLINE ~TraceScope() {
    if (kTraced && event_ != nullptr) device::store_relaxed(&event_->end_ns, device::now_ns());
  }

 private:
  TraceEvent* event_ = nullptr;
};

}  // namespace anyshmem::detail
