#include "diag/thread_counters.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <iomanip>
#include <mutex>

#include "util/error.hpp"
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

const char* name_of(Activity activity) {
  static constexpr std::array kNames{"put",       "put_signal", "get",  "atomic",  "fence",
                                     "quiet",     "wait",       "test", "barrier", "collective",
                                     "reduction", "heap",       "team", "proxy"};
  static_assert(kNames.size() == std::size_t(Activity::kProxy) + 1);
  return kNames.at(std::size_t(activity));
}

std::string tabulate(const Counts& counts, int my_pe, int n_pes) {
  std::ostringstream text;
  const auto row = [&](const std::string& title) {
    text << '\n' << std::left << std::setw(24) << title << std::right;
  };
  const auto cells = [&](const auto&... values) {
    ((text << ' ' << std::setw(13) << values), ...);
  };

  text << "anyshmem: PE " << my_pe << " of " << n_pes;
  row("kind");
  cells("host calls", "host bytes", "device calls", "device bytes");
  for (unsigned kind = 0; kind < unsigned(Activity::kProxy); ++kind) {
    const unsigned at = counter_of(Activity(kind));
    if (counts.host[at] == 0 && counts.device[at] == 0) continue;
    row(name_of(Activity(kind)));
    cells(counts.host[at], counts.host[at + 1], counts.device[at], counts.device[at + 1]);
  }

  row("traffic in bytes");
  for (int pe = 0; pe < n_pes; ++pe) cells(concat("PE ", pe));
  for (const bool reads : {false, true}) {
    row(concat("PE ", my_pe, reads ? " read from" : " wrote to"));
    for (int pe = 0; pe < n_pes; ++pe) {
      cells(counts.host[counter_of(pe, reads)] + counts.device[counter_of(pe, reads)]);
    }
  }
  text << '\n';
  return text.str();
}

}  // namespace trace

TraceEvent* begin_trace(const Job* job, const char* name, Activity activity, int pe,
                        std::uint64_t bytes) {
  return trace::note_call(job, name, activity, pe, bytes, true);
}

Uncounted::Uncounted() { ++trace::own_counters().uncounted; }
Uncounted::~Uncounted() { --trace::thread_counters->uncounted; }

}  // namespace anyshmem::detail
