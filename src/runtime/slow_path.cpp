// What side_cpu.hpp promises: slow waits and faults of host threads and of the cpu device.
#include <sched.h>

#include "runtime/entry.hpp"
#include "runtime/explain.hpp"
#include "support/interrupt.hpp"

namespace anyshmem::detail {
namespace {

/// A host thread spins if it has a core to itself, then offers the core, and at last sleeps.
constexpr std::uint64_t kSpinNs = 50'000;
constexpr std::uint64_t kYieldNs = 5'000'000;
constexpr std::uint64_t kLongestSleepNs = 500'000;
constexpr std::uint64_t kInterruptCheckNs = 20'000'000;

Report make_report(const char* call, const Problem& problem) {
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

}  // namespace

bool idle(SlowWait* wait) {
  const bool in_kernel = cpu::in_kernel();
  if (failure::has_failed()) {
    if (!in_kernel) failure::rethrow();
    attend(wait->job);
    return false;
  }
  const std::uint64_t waited = wait->waited_ns();
  const SlowWait::Verdict verdict = wait->job != nullptr ? wait->judge(waited) : SlowWait::kGoOn;
  if (verdict == SlowWait::kTimeOut) {
    report_fault(wait->job, wait->call, wait->problem);
    return false;
  }
  if (verdict == SlowWait::kReport) {
    runtime().monitor().add_stall(make_report(wait->call, wait->problem));
  }
  in_kernel ? cpu::pause() : back_off(waited);
  if (!in_kernel && waited > kInterruptCheckNs) heed_interrupt(wait->problem.cause);
  return true;
}

void attend(const Job* /*job*/) {
  if (cpu::in_kernel()) {
    failure::defer_to_failure();
    if (failure::is_overdue()) cpu::exit_thread();
    cpu::poll();
    return;
  }
  // A host thread that loops on tests must not keep the core from the PE that it waits for.
  thread_local unsigned calls = 0;
  if (++calls % 64 == 0 && runtime().topology().crowded) ::sched_yield();
}

void report_fault(const Job* /*job*/, const char* call, const Problem& problem) {
  if (cpu::in_kernel()) {
    if (!failure::has_failed()) {
      failure::fail_job(concat(call, ": ", explain_fault(make_report(call, problem))));
    }
    attend(nullptr);
    return;
  }
  const std::string cause = explain_fault(make_report(call, problem));
  if (ends_job(problem.cause)) throw JobError(cause);
  throw Error(cause);
}

void wake_proxy() { runtime().proxy()->wake(); }

}  // namespace anyshmem::detail
