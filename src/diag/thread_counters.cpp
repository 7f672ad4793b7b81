#include "diag/thread_counters.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

namespace anyshmem::detail {
namespace trace {
namespace {

struct AllCounters {
  std::mutex mutex;
  std::deque<ThreadCounters> all;
  int n_pes = 0;
};

/// Never destroyed: threads may outlive static destructors.
AllCounters& all_counters() {
  static auto* const all_counters = new AllCounters;
  return *all_counters;
}

/// Apart from thread_counters, whose every use would otherwise check for a destructor.
struct CountersLease {
  ~CountersLease() {
    const std::scoped_lock lock(all_counters().mutex);
    thread_counters->in_use = false;
    thread_counters = nullptr;
  }
};

}  // namespace

ThreadCounters& lease_counters() {
  auto& [mutex, all, n_pes] = all_counters();
  const std::scoped_lock lock(mutex);
  const auto spare = std::ranges::find(all, false, &ThreadCounters::in_use);
  thread_counters = spare != all.end()
                        ? &*spare
                        : &all.emplace_back(ThreadCounters{Counts(n_pes), unsigned(all.size())});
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
  const std::scoped_lock lock(all_counters().mutex);
  all_counters().n_pes = n_pes;
  for (ThreadCounters& counters : all_counters().all) counters.counts = Counts(n_pes);
}

Counts sum_counters() {
  const std::scoped_lock lock(all_counters().mutex);
  Counts sum(all_counters().n_pes);
  for (const ThreadCounters& counters : all_counters().all) {
    for (std::size_t i = 0; i < sum.host.size(); ++i) {
      sum.host[i] += device::load_relaxed(&counters.counts.host[i]);
      sum.device[i] += device::load_relaxed(&counters.counts.device[i]);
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
