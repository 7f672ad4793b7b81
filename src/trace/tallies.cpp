#include "trace/tallies.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

namespace anyshmem::detail {
namespace {

/// Written by one thread at a time. When that ends, the next new thread carries on with it.
struct alignas(64) Tally {
  trace::Counts counts;
  unsigned number;
  unsigned uncounted = 0;
  bool in_use = false;
};

struct Tallies {
  std::mutex mutex;
  std::deque<Tally> all;
  int n_pes = 0;
};

/// Never destroyed: threads may outlive static destructors.
Tallies& tallies() {
  static auto* const tallies = new Tallies;
  return *tallies;
}

constinit thread_local Tally* thread_tally = nullptr;

/// Apart from thread_tally, whose every use would otherwise check for a destructor.
struct TallyLease {
  ~TallyLease() {
    const std::scoped_lock lock(tallies().mutex);
    thread_tally->in_use = false;
    thread_tally = nullptr;
  }
};

[[gnu::noinline]] Tally& lease_tally() {
  auto& [mutex, all, n_pes] = tallies();
  const std::scoped_lock lock(mutex);
  const auto spare = std::ranges::find(all, false, &Tally::in_use);
  thread_tally = spare != all.end()
                     ? &*spare
                     : &all.emplace_back(Tally{trace::Counts(n_pes), unsigned(all.size())});
  thread_tally->in_use = true;
  thread_local const TallyLease lease;
  return *thread_tally;
}

Tally& own_tally() { return thread_tally != nullptr ? *thread_tally : lease_tally(); }

[[gnu::noinline]] TraceEvent* begin_event(TraceLog& log, const char* name, Activity activity,
                                          int pe, std::uint64_t bytes, bool in_kernel) {
  TraceEvent* event = add_event(log, name, activity, pe, bytes);
  if (event == nullptr) return nullptr;
  event->actor = own_tally().number;
  if (in_kernel) place_in_kernel(*event);
  device::store_relaxed(&event->begin_ns, device::now_ns());
  return event;
}

}  // namespace

TraceEvent* open_span(const Job* job, const char* name, Activity activity, int pe,
                      std::uint64_t bytes, bool in_kernel) {
  Tally& tally = own_tally();
  if (tally.uncounted != 0) return nullptr;
  count_call((in_kernel ? tally.counts.device : tally.counts.host).data(), activity, pe, bytes,
             [](std::uint64_t* counter, std::uint64_t more) {
               device::store_relaxed(counter, *counter + more);
             });
  if (job->log->events == nullptr) return nullptr;
  return begin_event(*job->log, name, activity, pe, bytes, in_kernel);
}

Uncounted::Uncounted() { ++own_tally().uncounted; }
Uncounted::~Uncounted() { --thread_tally->uncounted; }

void trace::restart_tallies(int n_pes) {
  const std::scoped_lock lock(tallies().mutex);
  tallies().n_pes = n_pes;
  for (Tally& tally : tallies().all) tally.counts = Counts(n_pes);
}

trace::Counts trace::sum_tallies() {
  const std::scoped_lock lock(tallies().mutex);
  Counts sum(tallies().n_pes);
  for (const Tally& tally : tallies().all) {
    for (std::size_t i = 0; i < sum.host.size(); ++i) {
      sum.host[i] += device::load_relaxed(&tally.counts.host[i]);
      sum.device[i] += device::load_relaxed(&tally.counts.device[i]);
    }
  }
  return sum;
}

}  // namespace anyshmem::detail
