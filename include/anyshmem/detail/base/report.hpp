// Decides when a slow wait reports, and fills in the report.
#pragma once

#include <anyshmem/abi/report.hpp>
#include <anyshmem/detail/arch/arch.hpp>

namespace anyshmem::detail {

ANYSHMEM_BOTH inline std::uint64_t waited_ns(SlowWait& wait) {
  const std::uint64_t now = device::now_ns();
  if (wait.since == 0) wait.since = now;
  return now - wait.since;
}

/// The timeout that a wait has in place of the job's, or 0.
ANYSHMEM_INLINE std::uint64_t own_timeout_ns(const ErrorRecord& problem) {
  return problem.cause == Cause::kCollectiveStalled ? problem.c : 0;
}

/// A loop of the program may be doing work between its polls, so it never times out.
ANYSHMEM_BOTH inline ReportKind due_report(SlowWait& wait, std::uint64_t waited, unsigned roll) {
  const std::uint64_t own = own_timeout_ns(wait.problem);
  const bool is_overdue = waited > (own != 0 ? own : wait.job->timeout_ns);
  if (is_overdue && wait.problem.cause != Cause::kPollStalled &&
      (wait.reported & SlowWait::kHasTimedOut) == 0) {
    wait.reported |= SlowWait::kHasTimedOut | SlowWait::kHasReported;
    return ReportKind::kFault;
  }
  if (roll != 0 && roll != (wait.reported & kLastRoll) && waited > kLongWaitNs) {
    wait.reported =
        std::uint8_t((wait.reported & SlowWait::kHasTimedOut) | SlowWait::kHasReported | roll);
    return ReportKind::kAnswer;
  }
  if ((waited <= wait.job->report_ns && !is_overdue) ||
      (wait.reported & SlowWait::kHasReported) != 0) {
    return ReportKind::kNone;
  }
  wait.reported |= SlowWait::kHasReported;
  return ReportKind::kStall;
}

/// Copies what follows the last slash, as far as it fits.
ANYSHMEM_INLINE void copy_name(char* to, const char* from) {
  unsigned length = 0;
  ANYSHMEM_NO_UNROLL
  for (; *from != 0; ++from) {
    if (length + 1 < Report::kNameBytes) to[length++] = *from;
    if (*from == '/') length = 0;
  }
  to[length] = 0;
}

/// Fills in the problem, the call with its place, and who is absent.
ANYSHMEM_INLINE void describe(Report& report, const char* call, const ErrorRecord& problem) {
  report.problem = problem;
  asm volatile("" ::: "memory");  // One part at a time takes fewer registers.
  report.line = 0;
  if (const Site* site = Site::behind(call)) {
    report.line = site->line;
    copy_name(report.file, site->file);
  }
  copy_name(report.call, plain_name(call));

  unsigned n_absent = 0;
  if (problem.cause == Cause::kCollectiveStalled) {
    const Team& team = *pointer_to<Team>(problem.a);
    const auto load = [](const auto* word) { return device::load_relaxed(word); };
    ANYSHMEM_NO_UNROLL
    for (int rank = 0; rank < team.size; ++rank) {
      const Target peer = team.members()[rank].record;
      if ((peer.direct == nullptr && team.n_nodes > 1) || rank == team.rank) continue;
      if (team.has_arrived(rank, std::uint32_t(problem.b), load)) continue;
      if (n_absent < Report::kMaxAbsent) report.absent[n_absent] = peer.pe;
      ++n_absent;
    }
  }
  report.n_absent = n_absent;
}

}  // namespace anyshmem::detail
