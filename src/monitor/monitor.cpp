#include "monitor/monitor.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "diag/failure.hpp"
#include "diag/signals.hpp"
#include "diag/survival.hpp"

namespace anyshmem::detail {
namespace {

using std::chrono_literals::operator""ms;

/// The monitor polls, since neither a GPU nor another PE can wake it.
constexpr auto kGpuPollInterval = 20ms;
constexpr auto kPollInterval = 50ms;
/// Threads that began to wait together mostly stall within this of each other.
constexpr auto kGatherFor = 100ms;
/// mpirun reports the first exit status, so the other PEs wait this long for the failed one to end.
constexpr auto kFailedPeExits = 100ms;

/// A wait that stalled and did not answer has ended, unless it is a loop that sleeps for long.
bool is_still_waiting(const Report& report) {
  return report.kind != ReportKind::kStall || report.problem.cause == Cause::kPollStalled;
}

bool is_timeout_of(const std::string& cause, const Report& report) {
  return report.kind == ReportKind::kFault && cause.starts_with(concat(report.call, ": ")) &&
         cause.find(kTimedOut) != std::string::npos;
}

/// Prints a line for each wait, except the one whose timeout `cause` already describes.
RollCall::Answer print_waits(const JobView& job, const WaitCollector::Waits& waits,
                             const std::string& cause = "") {
  RollCall::Answer answer{{true}, "", ""};
  for (const WaitCollector::Wait& wait : waits.listed) {
    const Report& report = wait.report;
    const Awaited awaited = explain_wait(job, report);
    const std::string site = wait.site.suffix();
    std::string line = concat(report.call, ": ", explain_stall(job, report, awaited));
    if (&wait == &waits.listed.back() && waits.unlisted != 0) {
      const char* threads_are = waits.unlisted == 1 ? "thread is" : "threads are";
      line += concat(" (", waits.unlisted, " more ", threads_are, " waiting)");
    }
    const bool is_overtaken = cause.empty() && failure::has_failed();
    if (!is_overtaken && !is_timeout_of(cause, report)) failure::say(line + site);
    if (!is_still_waiting(report)) continue;

    PeStatus& status = answer.status;
    const std::string text = concat("in ", report.call, site, " ", awaited.text);
    if (!awaited.pes.empty()) {
      if (answer.dependent.empty()) answer.dependent = text;
      status.awaited.insert(status.awaited.end(), awaited.pes.begin(), awaited.pes.end());
    } else if (report.waited_ns > status.alone_ns) {
      status.alone_ns = report.waited_ns;
      answer.alone = text;
    }
  }
  return answer;
}

void say_if_not_waiting(const WaitCollector::Waits& waits) {
  if (std::ranges::none_of(waits.listed, is_still_waiting, &WaitCollector::Wait::report)) {
    failure::say("is in no wait of the library");
  }
}

}  // namespace

Monitor::Monitor(HostStatus* host_status, std::chrono::duration<double> stall_time)
    : host_status_(host_status),
      collector_(host_status, stall_time),
      thread_("anyshmem-watch", [this] { run(); }) {}

void Monitor::join(JobView job, Bootstrap& bootstrap, Space& host_space) {
  job_ = std::move(job);
  if (bootstrap.size() == 1) return;
  auto roll_call = std::make_unique<RollCall>(bootstrap, host_space, job_.proxy, [this] {
    return closing_ || failure::has_failed() || has_fault() || caught_signal() != 0 ||
           roll_call_->is_requested(RollCall::kFailure);
  });
  {
    const std::scoped_lock lock(mutex_);
    roll_call_ = std::move(roll_call);
  }
  failure::set_failure_query(
      [this, pe_process = ::getpid()](const std::string& cause, int lost_pe) {
        if (::getpid() == pe_process) query_peers(cause, lost_pe);
      });
}

void Monitor::close() {
  failure::set_failure_query({});
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

bool Monitor::has_fault() const {
  return host_status_ != nullptr && device::load_acquire(&host_status_->fault.ticket) != 0;
}

void Monitor::check_kernels() {
  if (!has_fault() || failure::has_failed()) return;
  const Report& fault = host_status_->fault;
  if (fault.problem.cause == Cause::kGlobalExit) return;  // It is left to the monitor's thread.
  if (is_wait(fault.problem.cause)) collector_.add(fault);
  failure::fail_job(concat(fault.call, ": ", explain_fault(job_, fault), CallSite(fault).suffix()));
}

void Monitor::stop_kernels() {
  if (host_status_ != nullptr) device::store_relaxed(&host_status_->stop, std::uint16_t{1});
}

void Monitor::summarize() { print_waits(job_, collector_.take_stalls()); }

void Monitor::report_stalls(RollCall* roll_call, bool is_requested) {
  std::optional<WaitCollector::Waits> waits;
  if (!is_requested) {
    waits = collector_.call_roll();
    for (const WaitCollector::Wait& wait : waits->listed) {
      if (!survival::has_lost_pe() || !is_still_waiting(wait.report)) continue;
      survival::require_alive(wait.report.call, explain_wait(job_, wait.report).pes);
    }
    if (roll_call == nullptr ||
        std::ranges::none_of(waits->listed, is_still_waiting, &WaitCollector::Wait::report)) {
      print_waits(job_, *waits);
      return;
    }
  }
  roll_call->take_part(RollCall::kStall, [&] {
    if (!waits) waits = collector_.call_roll();
    RollCall::Answer answer = print_waits(job_, *waits);
    if (!failure::has_failed()) say_if_not_waiting(*waits);
    return answer;
  });
}

void Monitor::relay_failure(const RollCall& roll_call) {
  const RollCall::FailureNotice notice = roll_call.read_failure();
  {
    const std::scoped_lock lock(mutex_);
    relayed_ = notice.cause;
  }
  failure::fail_job(notice.cause, kPeerFailure, notice.lost_pe);
}

void Monitor::query_peers(const std::string& cause, int lost_pe) {
  std::unique_lock lock(mutex_);
  const bool is_own = lost_pe < 0 && cause != relayed_;
  lock.unlock();
  roll_call_->publish_failure(
      {is_own ? concat("PE ", roll_call_->my_pe(), " has failed: ", cause) : cause, lost_pe});
  roll_call_->take_part(RollCall::kFailure, [&] {
    const WaitCollector::Waits waits = collector_.call_roll();
    RollCall::Answer answer = print_waits(job_, waits, cause);
    answer.status.has_failed = is_own && std::ranges::none_of(waits.listed, [&](const auto& wait) {
                                 return is_timeout_of(cause, wait.report);
                               });
    if (!is_own) say_if_not_waiting(waits);
    return answer;
  });
  if (!is_own && lost_pe < 0) std::this_thread::sleep_for(kFailedPeExits);
}

bool Monitor::sleep_unless_closing(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, time, [&] { return closing_.load(); });
}

void Monitor::run() {
  while (sleep_unless_closing(host_status_ != nullptr ? kGpuPollInterval : kPollInterval)) {
    const bool has_stalls = collector_.has_stalls();
    if (has_stalls && !sleep_unless_closing(kGatherFor)) return;
    check_kernels();
    if (const int signal = caught_signal()) {
      failure::begin_exit();
      failure::wind_down();
      die_of(signal);
    }
    if (failure::has_failed()) continue;
    if (has_fault() && host_status_->fault.problem.cause == Cause::kGlobalExit) {
      job_.exit(int(host_status_->fault.problem.a), true);
    }
    survival::report();
    std::unique_lock lock(mutex_);
    RollCall* const roll_call = roll_call_.get();
    lock.unlock();
    if (roll_call != nullptr) {
      if (const std::optional<int> status = roll_call->farewells().read())
        job_.exit(*status, false);
    }
    if (roll_call != nullptr && roll_call->is_requested(RollCall::kFailure)) {
      relay_failure(*roll_call);
    } else if (roll_call != nullptr && roll_call->is_requested(RollCall::kStall)) {
      report_stalls(roll_call, true);
    } else if (has_stalls && collector_.has_new_stalls()) {
      report_stalls(roll_call, false);
    }
  }
}

}  // namespace anyshmem::detail
