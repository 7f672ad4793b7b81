#include "diag/survival.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "diag/failure.hpp"
#include "util/per_thread.hpp"

namespace anyshmem::detail::survival {
namespace {

struct Losses {
  std::mutex mutex;
  std::vector<Watcher*> watchers;
  std::vector<int> pes;
  std::atomic<bool> any{false};
};

Losses& losses() { return per_process<Losses>(); }

}  // namespace

void watch(Watcher& watcher) {
  const std::scoped_lock lock(losses().mutex);
  losses().watchers.push_back(&watcher);
}

void forget(Watcher& watcher) {
  const std::scoped_lock lock(losses().mutex);
  std::erase(losses().watchers, &watcher);
}

bool outlives(int pe) {
  const std::scoped_lock lock(losses().mutex);
  bool goes_on = losses().any;
  for (Watcher* watcher : losses().watchers) goes_on = watcher->outlives(pe) || goes_on;
  if (!goes_on) return false;
  losses().pes.push_back(pe);
  losses().any = true;
  failure::say(concat("PE ", pe, " has died; the job goes on, until a call needs that PE"));
  return true;
}

void report() {
  const std::scoped_lock lock(losses().mutex);
  for (Watcher* watcher : losses().watchers) watcher->report();
}

bool has_lost_pe() { return losses().any; }

void require_alive(const char* call, std::span<const int> awaited) {
  std::unique_lock lock(losses().mutex);
  const auto lost = std::ranges::find_first_of(awaited, losses().pes);
  lock.unlock();
  if (lost == awaited.end()) return;
  failure::fail_job(concat(call, ": waits for PE ", *lost, ", which has died"), kPeerFailure,
                    *lost);
}

void reset() {
  const std::scoped_lock lock(losses().mutex);
  losses().pes.clear();
  losses().any = false;
}

}  // namespace anyshmem::detail::survival
