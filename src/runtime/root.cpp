#include "runtime/root.hpp"

#include <algorithm>
#include <utility>

namespace anyshmem::detail {
namespace {

/// Takes away the PEs whose waits all lead out of the graph. From any that is left, a walk among
/// the others must come round.
std::vector<int> find_cycle(std::span<const Standing> standings,
                            const std::vector<std::vector<int>>& waiters) {
  std::vector<std::size_t> open(standings.size());
  std::vector<int> settled;
  for (int pe = 0; pe < int(standings.size()); ++pe) {
    open[pe] = standings[pe].awaited.size();
    if (open[pe] == 0) settled.push_back(pe);
  }
  for (std::size_t next = 0; next < settled.size(); ++next) {
    for (const int waiter : waiters[settled[next]]) {
      if (--open[waiter] == 0) settled.push_back(waiter);
    }
  }
  if (settled.size() == standings.size()) return {};

  const auto is_left = [&](int pe) { return open[pe] != 0; };
  int pe = 0;
  while (!is_left(pe)) ++pe;
  std::vector<int> walk;
  for (std::vector<bool> met(standings.size()); !met[pe];) {
    met[pe] = true;
    walk.push_back(pe);
    pe = *std::ranges::find_if(standings[pe].awaited, is_left);
  }
  walk.erase(walk.begin(), std::ranges::find(walk, pe));
  std::ranges::rotate(walk, std::ranges::min_element(walk));
  return walk;
}

}  // namespace

Root find_root(std::span<const Standing> standings) {
  std::vector<int> failed;
  std::vector<int> silent;
  std::vector<int> alone;
  std::vector<int> free;
  std::vector<std::vector<int>> waiters(standings.size());
  for (int pe = 0; pe < int(standings.size()); ++pe) {
    const Standing& standing = standings[pe];
    if (standing.has_failed) failed.push_back(pe);
    if (!standing.has_answered) silent.push_back(pe);
    if (standing.alone_ns != 0) alone.push_back(pe);
    if (standing.alone_ns == 0 && standing.awaited.empty()) free.push_back(pe);
    for (const int awaited : standing.awaited) waiters[awaited].push_back(pe);
  }
  if (!failed.empty()) return {Root::kFailure, failed};
  if (!silent.empty()) return {Root::kSilence, silent};
  if (std::vector<int> cycle = find_cycle(standings, waiters); !cycle.empty()) {
    return {Root::kCycle, std::move(cycle)};
  }

  const auto rank = [&](int pe) { return std::pair(!waiters[pe].empty(), standings[pe].alone_ns); };
  const int waiter = alone.empty() ? -1 : std::ranges::max(alone, {}, rank);
  std::vector<int> absent = free;
  std::erase_if(absent, [&](int pe) { return waiters[pe].empty(); });
  if (!absent.empty()) {
    return {Root::kAbsence, absent, waiter >= 0 ? waiter : waiters[absent.front()].front()};
  }
  return alone.empty() ? Root{} : Root{Root::kWait, alone, waiter, free};
}

}  // namespace anyshmem::detail
