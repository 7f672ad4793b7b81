// What side_cpu.hpp promises: slow waits and faults of host threads and of the cpu device.
#include <sched.h>

#include <algorithm>
#include <ctime>

#include "api/entry.hpp"
#include "monitor/explain.hpp"
#include "util/interrupt.hpp"

namespace anyshmem::detail {
namespace {

/// A host thread spins if it has a core to itself, then offers the core, and at last sleeps.
constexpr std::uint64_t kSpinNs = 50'000;
constexpr std::uint64_t kYieldNs = 5'000'000;
constexpr std::uint64_t kLongestSleepNs = 500'000;
constexpr std::uint64_t kInterruptCheckNs = 20'000'000;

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

/// Has a wait report that it has stalled, answer a roll call, or time out. After a timeout a host
/// thread throws, and a kernel's gets false.
bool report_if_due(SlowWait& wait, std::uint64_t waited) {
  WaitCollector& collector = runtime().monitor().collector();
  const bool is_long = waited > kLongWaitNs;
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

/// Lets the work-group's other threads run, and ends a thread that outstays a failure.
void check_abort_in_kernel() {
  if (failure::has_stopped()) failure::defer_to_failure();
  if (failure::is_overdue()) cpu::exit_thread();
  cpu::poll();
}

// A program makes waits of its own from loops around test, signal_fetch and atomics.

/// A loop that has left its word alone for this long has ended.
constexpr std::uint64_t kLeftAloneNs = 2'000'000'000;
/// A tight loop reads the clock about this often.
constexpr std::uint64_t kSampleEveryNs = 100'000;
constexpr unsigned kMostPollsPerSample = 64;
/// A poll through the proxy may itself keep the core busy for this long.
constexpr std::uint64_t kProxiedPollNs = 2'000'000;

std::uint64_t thread_cpu_ns() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);  // Cannot fail for this clock.
  return std::uint64_t(time.tv_sec) * 1'000'000'000 + std::uint64_t(time.tv_nsec);
}

/// Loops that wait often hold a fence or a quiet, so those are left out.
std::uint64_t calls_by_thread() {
  const trace::Counts& counts = trace::own_counters().counts;
  std::uint64_t calls = 0;
  for (unsigned at = 0; at < counter_of(Activity::kProxy); at += 2) {
    if (at == counter_of(Activity::kFence) || at == counter_of(Activity::kQuiet)) continue;
    calls += counts.host[at] + counts.device[at];
  }
  return calls;
}

/// The polls of a host thread or a work-group since it last got anywhere. They are a wait while it
/// keeps coming back to the first one's word and finds it unchanged, makes no other calls, and does
/// little work in between.
class Loop {
 public:
  void poll(const Job* job, const char* call, const ErrorRecord& problem) {
    ++polls_;
    const bool is_first_word = problem.a == wait_.problem.a && problem.d == wait_.problem.d;
    if (is_first_word && problem.c != wait_.problem.c) {
      wait_.problem = problem;
      wait_.since = 0;
    }
    has_come_back_ = has_come_back_ || is_first_word;
    if (polls_ < next_sample_) return;

    const std::uint64_t now = device::now_ns();
    stride_ = now - sampled_at_ < kSampleEveryNs ? std::min(2 * stride_, kMostPollsPerSample) : 1;
    next_sample_ = polls_ + stride_;
    sampled_at_ = now;
    if (wait_.since == 0 || now - came_back_at_ > kLeftAloneNs || has_made_other_calls()) {
      wait_ = {job, call, problem, now, 0};
      came_back_at_ = now;
      other_calls_ = calls_by_thread() - polls_;
      weighed_at_ = 0;
    } else if (std::exchange(has_come_back_, false)) {
      came_back_at_ = now;
      wait_.job = job;
      if (now - wait_.since <= kLongWaitNs) return;
      is_working(now) ? void(wait_.since = 0) : void(report_if_due(wait_, now - wait_.since));
    }
  }

 private:
  /// The other threads of a work-group may each be in the middle of a poll.
  [[nodiscard]] bool has_made_other_calls() const {
    const auto more = std::int64_t(calls_by_thread() - polls_ - other_calls_);
    return std::abs(more) >= std::int64_t{cpu::group_size()};
  }

  bool is_working(std::uint64_t now) {
    if (now - weighed_at_ < kLongWaitNs) return false;
    if (std::exchange(weighed_at_, now) == 0) {
      cpu_before_ns_ = thread_cpu_ns();
      polls_before_ = polls_;
      return false;
    }
    const bool is_proxied = wait_.job->has_proxy && wait_.problem.d >> 32 != 0;
    return thread_cpu_ns() - cpu_before_ns_ >
           kLongWaitNs + (polls_ - polls_before_) * (is_proxied ? kProxiedPollNs : kWorkPerPollNs);
  }

  SlowWait wait_{};
  std::uint64_t polls_ = 0;
  std::uint64_t other_calls_ = 0;
  std::uint64_t next_sample_ = 0;
  std::uint64_t sampled_at_ = 0;
  unsigned stride_ = 1;
  bool has_come_back_ = false;
  std::uint64_t came_back_at_ = 0;
  std::uint64_t weighed_at_ = 0;
  std::uint64_t cpu_before_ns_ = 0;
  std::uint64_t polls_before_ = 0;
};

}  // namespace

void progress_now(const Job* job, const char* call, const ErrorRecord& problem) {
  static constinit thread_local Loop loop;
  loop.poll(job, call, problem);
  if (cpu::in_kernel()) {
    check_abort_in_kernel();
    return;
  }
  // A host thread that loops on tests must not keep the core from the PE that it waits for.
  thread_local unsigned calls = 0;
  if (++calls % 64 == 0 && runtime().topology().crowded) ::sched_yield();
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
