#include "trace/tallies.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

namespace anyshmem::detail {
namespace trace {
namespace {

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

/// Apart from thread_tally, whose every use would otherwise check for a destructor.
struct TallyLease {
  ~TallyLease() {
    const std::scoped_lock lock(tallies().mutex);
    thread_tally->in_use = false;
    thread_tally = nullptr;
  }
};

}  // namespace

Tally& lease_tally() {
  auto& [mutex, all, n_pes] = tallies();
  const std::scoped_lock lock(mutex);
  const auto spare = std::ranges::find(all, false, &Tally::in_use);
  thread_tally =
      spare != all.end() ? &*spare : &all.emplace_back(Tally{Counts(n_pes), unsigned(all.size())});
  thread_tally->in_use = true;
  thread_local const TallyLease lease;
  return *thread_tally;
}

TraceEvent* begin_event(TraceLog& log, const char* name, Activity activity, int pe,
                        std::uint64_t bytes, bool in_kernel) {
  TraceEvent* event = add_event(log, name, activity, pe, bytes);
  if (event == nullptr) return nullptr;
  event->actor = own_tally().number;
  if (in_kernel) place_in_kernel(*event);
  device::store_relaxed(&event->begin_ns, device::now_ns());
  return event;
}

void restart_tallies(int n_pes) {
  const std::scoped_lock lock(tallies().mutex);
  tallies().n_pes = n_pes;
  for (Tally& tally : tallies().all) tally.counts = Counts(n_pes);
}

Counts sum_tallies() {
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

}  // namespace trace

TraceEvent* open_span(const Job* job, const char* name, Activity activity, int pe,
                      std::uint64_t bytes, bool in_kernel) {
  return trace::note_call(job, name, activity, pe, bytes, in_kernel);
}

Uncounted::Uncounted() { ++trace::own_tally().uncounted; }
Uncounted::~Uncounted() { --trace::thread_tally->uncounted; }

}  // namespace anyshmem::detail
