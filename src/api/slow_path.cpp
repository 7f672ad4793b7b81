// What side_cpu.hpp promises: slow waits and faults of host threads and of the cpu device.
#include "api/slow_path.hpp"

#include <sched.h>

#include "api/entry.hpp"
#include "diag/survival.hpp"
#include "monitor/explain.hpp"
#include "util/interrupt.hpp"

namespace anyshmem::detail {
namespace {

/// A host thread spins if it has a core to itself, then offers the core, and at last sleeps.
constexpr std::uint64_t kSpinNs = 50'000;
constexpr std::uint64_t kYieldNs = 5'000'000;
constexpr std::uint64_t kLongestSleepNs = 500'000;
constexpr std::uint64_t kInterruptCheckNs = 20'000'000;
/// A lost member in another node cannot be asked whether it has done its part of a collective. If
/// the wait lasts this long, it is taken not to have.
constexpr std::uint64_t kLostMemberNs = 1'000'000'000;

Report make_report(const char* call, const ErrorRecord& problem) {
  Report report{};
  describe(report, call, problem);
  if (cpu::in_kernel()) {
    report.group = cpu::group_rank();
    report.groups = cpu::group_count();
    report.resident = cpu::resident_groups();
    report.threads = cpu::group_size();
  }
  return report;
}

std::string explain(const char* call, const ErrorRecord& problem) {
  return explain_fault(Runtime::current != nullptr ? runtime().monitor().job() : JobView{},
                       make_report(call, problem));
}

void back_off(std::uint64_t waited) {
  if (waited < kSpinNs && (Runtime::current == nullptr || !runtime().topology().crowded)) return;
  if (waited < kYieldNs) {
    ::sched_yield();
    return;
  }
  std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(waited / 128, kLongestSleepNs)));
}

void heed_interrupt(Cause waiting_for) {
  thread_local std::uint64_t checked_at = 0;
  if (device::now_ns() < checked_at + kInterruptCheckNs) return;
  checked_at = device::now_ns();
  if (!is_interrupted()) return;
  // A plain wait can be left. A collective or a command that is half done cannot be resumed.
  if (waiting_for == Cause::kWaitStalled) throw Error("interrupted");
  throw JobError("interrupted");
}

void heed_losses(const SlowWait& wait, std::uint64_t waited) {
  // A command that is half done cannot be left, and the proxy ends it if its PE is lost.
  if (wait.problem.cause == Cause::kProxyStalled) return;
  survival::leave_optional_step();
  const Report report = make_report(wait.call, wait.problem);
  std::vector<int> awaited(report.absent,
                           report.absent + std::min(report.n_absent, Report::kMaxAbsent));
  if (wait.problem.cause == Cause::kCollectiveStalled && waited > kLostMemberNs) {
    for (const Target& record : runtime().teams().records_of(wait.problem.a)) {
      if (record.direct == nullptr) awaited.push_back(record.pe);
    }
  }
  survival::require_alive(report.call, awaited);
}

}  // namespace

bool report_if_due(SlowWait& wait, std::uint64_t waited) {
  WaitCollector& collector = runtime().monitor().collector();
  const bool is_long = waited > kLongWaitNs;
  if (is_long && survival::has_lost_pe()) heed_losses(wait, waited);
  const ReportKind kind =
      due_report(wait, waited, is_long ? collector.roll_for_long_wait(wait.since + waited) : 0);
  // In a job that is failing already, a wait only answers the roll call.
  if (kind == ReportKind::kNone || (kind != ReportKind::kAnswer && failure::has_failed())) {
    return true;
  }
  Report report = make_report(wait.call, wait.problem);
  report.kind = kind;
  report.waited_ns = waited;
  collector.add(report);
  if (kind == ReportKind::kFault) report_fault(wait.job, wait.call, wait.problem);
  return kind != ReportKind::kFault;
}

void pause_for_kernel(std::uint64_t waited) {
  back_off(waited);
  if (waited > kInterruptCheckNs) heed_interrupt(Cause::kRankStalled);
}

void check_abort_in_kernel() {
  if (failure::has_stopped()) failure::defer_to_failure();
  if (failure::is_overdue()) cpu::exit_thread();
  cpu::poll();
}

bool idle(SlowWait* wait) {
  const bool in_kernel = cpu::in_kernel();
  if (failure::has_stopped()) {
    if (!in_kernel) failure::rethrow();
    check_abort_in_kernel();
    return false;
  }
  const std::uint64_t waited = waited_ns(*wait);
  if (wait->job != nullptr && !report_if_due(*wait, waited)) return false;
  in_kernel ? cpu::pause() : back_off(waited);
  if (!in_kernel && waited > kInterruptCheckNs) heed_interrupt(wait->problem.cause);
  return true;
}

void report_fault(const Job* /*job*/, const char* call, const ErrorRecord& problem) {
  if (cpu::in_kernel()) {
    failure::fail_call(call, JobError(failure::has_failed() ? "" : explain(call, problem)));
    check_abort_in_kernel();
    return;
  }
  const std::string cause = explain(call, problem);
  if (ends_job(problem.cause)) throw JobError(cause);
  throw Error(cause);
}

void wake_proxy() { runtime().proxy()->wake(); }

}  // namespace anyshmem::detail
