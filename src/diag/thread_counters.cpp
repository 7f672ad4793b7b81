#include "diag/thread_counters.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "util/per_thread.hpp"

namespace anyshmem::detail {
namespace trace {
namespace {

struct Registry {
  std::mutex mutex;
  std::deque<ThreadCounters> threads;
  int n_pes = 0;
};

Registry& registry() { return per_process<Registry>(); }

/// This is separate from thread_counters, since each use of a TLS object with a destructor is slow.
struct CountersLease {
  ~CountersLease() {
    const std::scoped_lock lock(registry().mutex);
    thread_counters->in_use = false;
    thread_counters = nullptr;
  }
};

}  // namespace

ThreadCounters& lease_counters() {
  auto& [mutex, threads, n_pes] = registry();
  const std::scoped_lock lock(mutex);
  const auto spare = std::ranges::find(threads, false, &ThreadCounters::in_use);
  thread_counters =
      spare != threads.end()
          ? &*spare
          : &threads.emplace_back(ThreadCounters{Counts(n_pes), unsigned(threads.size())});
  thread_counters->in_use = true;
  thread_local const CountersLease lease;
  return *thread_counters;
}

TraceEvent* begin_event(TraceLog& log, const char* name, Activity activity, int pe,
                        std::uint64_t bytes, bool in_kernel) {
  TraceEvent* event = add_event(log, name, activity, pe, bytes);
  if (event == nullptr) return nullptr;
  event->actor = own_counters().number;
  if (in_kernel) place_in_kernel(*event);
  device::store_relaxed(&event->begin_ns, device::now_ns());
  return event;
}

void restart_counters(int n_pes) {
  const std::scoped_lock lock(registry().mutex);
  registry().n_pes = n_pes;
  for (ThreadCounters& thread : registry().threads) thread.counts = Counts(n_pes);
}

Counts sum_counters() {
  const std::scoped_lock lock(registry().mutex);
  Counts sum(registry().n_pes);
  for (const ThreadCounters& thread : registry().threads) {
    for (std::size_t i = 0; i < sum.host.size(); ++i) {
      sum.host[i] += device::load_relaxed(&thread.counts.host[i]);
      sum.device[i] += device::load_relaxed(&thread.counts.device[i]);
    }
  }
  return sum;
}

}  // namespace trace

TraceEvent* begin_trace(const Job* job, const char* name, Activity activity, int pe,
                        std::uint64_t bytes) {
  return trace::note_call(job, name, activity, pe, bytes, true);
}

Uncounted::Uncounted() { ++trace::own_counters().uncounted; }
Uncounted::~Uncounted() { --trace::thread_counters->uncounted; }

}  // namespace anyshmem::detail
