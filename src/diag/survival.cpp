#include "diag/survival.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "diag/failure.hpp"
#include "util/per_thread.hpp"

namespace anyshmem::detail::survival {
namespace {

constexpr const char* kDeparted = "has finalized";

struct LostRead {
  int reader;
  int pe;
};

struct Losses {
  std::recursive_mutex mutex;  ///< A watcher may ask for a PE's fate.
  std::vector<Watcher*> watchers;
  std::function<void(int pe)> hook;
  std::map<int, std::string> fates;
  std::optional<LostRead> lost_read;
  std::atomic<bool> any{false};
  std::atomic<bool> is_pe_missing{false};
};

Losses& losses() { return per_process<Losses>(); }

class StepLeft : public std::exception {};
thread_local bool is_in_optional_step = false;

/// The caller holds the lock.
void add_loss(int pe, const std::string& fate) {
  if (!losses().fates.try_emplace(pe, fate).second) return;
  losses().any = true;
  if (losses().hook) losses().hook(pe);
}

}  // namespace

void watch(Watcher& watcher) {
  const std::scoped_lock lock(losses().mutex);
  losses().watchers.push_back(&watcher);
}

void forget(Watcher& watcher) {
  const std::scoped_lock lock(losses().mutex);
  std::erase(losses().watchers, &watcher);
}

void set_loss_hook(std::function<void(int pe)> hook) {
  const std::scoped_lock lock(losses().mutex);
  losses().hook = std::move(hook);
}

bool outlives(int pe, const std::string& fate, const std::string& detail) {
  const std::scoped_lock lock(losses().mutex);
  if (is_lost(pe)) return true;
  bool goes_on = losses().any || losses().is_pe_missing;
  for (Watcher* watcher : losses().watchers) goes_on = watcher->outlives(pe) || goes_on;
  if (!goes_on) return false;
  add_loss(pe, fate);
  failure::say(concat("PE ", pe, " ", fate, detail.empty() ? "" : ": ", detail,
                      "; the job goes on, until a call needs that PE"));
  return true;
}

void note_departure(int pe) {
  const std::scoped_lock lock(losses().mutex);
  add_loss(pe, kDeparted);
}

void note_missing_pe() { losses().is_pe_missing = true; }

// This PE may have begun the barrier of finalize before it has heard of a departure.
void report_dropped(int pe) {
  const std::string fate = fate_of(pe);
  if (fate == kDeparted) return;
  failure::say(concat("warning: puts and atomics to PE ", pe, " are dropped, since it ", fate));
}

void note_lost_read(int reader, int pe) {
  const std::scoped_lock lock(losses().mutex);
  losses().lost_read = {reader, pe};
}

void report() {
  std::unique_lock lock(losses().mutex);
  for (Watcher* watcher : losses().watchers) watcher->report();
  const std::optional<LostRead> read = std::exchange(losses().lost_read, std::nullopt);
  lock.unlock();
  if (read) require_alive(concat("a get or a fetch of PE ", read->reader).c_str(), {&read->pe, 1});
}

bool has_lost_pe() { return losses().any; }
bool is_lost(int pe) { return !fate_of(pe).empty(); }

std::string fate_of(int pe) {
  const std::scoped_lock lock(losses().mutex);
  const auto lost = losses().fates.find(pe);
  return lost != losses().fates.end() ? lost->second : "";
}

bool misses_pe() {
  const std::scoped_lock lock(losses().mutex);
  return losses().any || losses().is_pe_missing ||
         std::ranges::any_of(losses().watchers, &Watcher::misses_pe);
}

void require_alive(const char* call, std::span<const int> awaited) {
  const auto lost = std::ranges::find_if(awaited, is_lost);
  if (lost == awaited.end()) return;
  failure::fail_job(concat(call, ": waits for PE ", *lost, ", which ", fate_of(*lost)),
                    kPeerFailure, *lost);
}

bool unless_pe_is_lost(const std::function<void()>& step) {
  is_in_optional_step = true;
  const std::unique_ptr<bool, void (*)(bool*)> end(&is_in_optional_step,
                                                   [](bool* is_in) { *is_in = false; });
  try {
    step();
    return true;
  } catch (const StepLeft&) {
    return false;
  }
}

void leave_optional_step() {
  if (is_in_optional_step && has_lost_pe()) throw StepLeft();
}

void reset() {
  const std::scoped_lock lock(losses().mutex);
  losses().fates.clear();
  losses().lost_read.reset();
  losses().any = false;
  losses().is_pe_missing = false;
}

}  // namespace anyshmem::detail::survival
