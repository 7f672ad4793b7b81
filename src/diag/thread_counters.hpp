// The counters of this process's threads. Each has its own, so counting takes no lock.
#pragma once

#include "diag/counts.hpp"

namespace anyshmem::detail::trace {

/// One thread at a time writes these. When it ends, the next new thread takes them over.
struct alignas(64) ThreadCounters {
  Counts counts;
  unsigned number;
  unsigned uncounted = 0;
  bool in_use = false;
};

inline constinit thread_local ThreadCounters* thread_counters = nullptr;

ThreadCounters& lease_counters();
inline ThreadCounters& own_counters() {
  return thread_counters != nullptr ? *thread_counters : lease_counters();
}

TraceEvent* begin_event(TraceLog& log, const char* name, Activity activity, int pe,
                        std::uint64_t bytes, bool in_kernel);

/// The body of begin_trace(). It is inline because a call would take a quarter of a small host put.
inline TraceEvent* note_call(const Job* job, const char* name, Activity activity, int pe,
                             std::uint64_t bytes, bool in_kernel) {
  ThreadCounters& thread = own_counters();
  if (thread.uncounted != 0) return nullptr;
  count_call((in_kernel ? thread.counts.device : thread.counts.host).data(), activity, pe, bytes,
             [](std::uint64_t* counter, std::uint64_t more) {
               device::store_relaxed(counter, *counter + more);
             });
  if (job->log->events == nullptr) return nullptr;
  return begin_event(*job->log, name, activity, pe, bytes, in_kernel);
}

/// Zeroes all counters for a new job. No thread may be in a call.
void restart_counters(int n_pes);

/// Adds up the counters of all threads, including the ones that have ended.
Counts sum_counters();

}  // namespace anyshmem::detail::trace
