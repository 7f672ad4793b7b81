#include "monitor/root_cause.hpp"

#include <algorithm>
#include <utility>

namespace anyshmem::detail {
namespace {

/// Removes the PEs whose waits all lead to PEs that wait for nobody. Each remaining PE waits for
/// another remaining one, so a walk among them must reach a cycle.
std::vector<int> find_cycle(std::span<const PeStatus> statuses,
                            const std::vector<std::vector<int>>& waiters) {
  std::vector<std::size_t> open(statuses.size());
  std::vector<int> settled;
  for (int pe = 0; pe < int(statuses.size()); ++pe) {
    open[pe] = statuses[pe].awaited.size();
    if (open[pe] == 0) settled.push_back(pe);
  }
  for (std::size_t next = 0; next < settled.size(); ++next) {
    for (const int waiter : waiters[settled[next]]) {
      if (--open[waiter] == 0) settled.push_back(waiter);
    }
  }
  if (settled.size() == statuses.size()) return {};

  const auto is_left = [&](int pe) { return open[pe] != 0; };
  int pe = 0;
  while (!is_left(pe)) ++pe;
  std::vector<int> walk;
  for (std::vector<bool> met(statuses.size()); !met[pe];) {
    met[pe] = true;
    walk.push_back(pe);
    pe = *std::ranges::find_if(statuses[pe].awaited, is_left);
  }
  walk.erase(walk.begin(), std::ranges::find(walk, pe));
  std::ranges::rotate(walk, std::ranges::min_element(walk));
  return walk;
}

}  // namespace

Root find_root(std::span<const PeStatus> statuses) {
  std::vector<int> failed;
  std::vector<int> silent;
  std::vector<int> alone;
  std::vector<int> free;
  std::vector<std::vector<int>> waiters(statuses.size());
  for (int pe = 0; pe < int(statuses.size()); ++pe) {
    const PeStatus& status = statuses[pe];
    if (status.has_failed) failed.push_back(pe);
    if (!status.has_answered) silent.push_back(pe);
    if (status.alone_ns != 0) alone.push_back(pe);
    if (status.alone_ns == 0 && status.awaited.empty()) free.push_back(pe);
    for (const int awaited : status.awaited) waiters[awaited].push_back(pe);
  }
  if (!failed.empty()) return {Root::kFailure, failed};
  if (!silent.empty()) return {Root::kSilence, silent};
  if (std::vector<int> cycle = find_cycle(statuses, waiters); !cycle.empty()) {
    return {Root::kCycle, std::move(cycle)};
  }

  const auto rank = [&](int pe) { return std::pair(!waiters[pe].empty(), statuses[pe].alone_ns); };
  const int waiter = alone.empty() ? -1 : std::ranges::max(alone, {}, rank);
  std::vector<int> absent = free;
  std::erase_if(absent, [&](int pe) { return waiters[pe].empty(); });
  if (!absent.empty()) {
    return {Root::kAbsence, absent, waiter >= 0 ? waiter : waiters[absent.front()].front()};
  }
  return alone.empty() ? Root{} : Root{Root::kWait, alone, waiter, free};
}

}  // namespace anyshmem::detail
