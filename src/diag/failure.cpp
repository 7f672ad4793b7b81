#include "diag/failure.hpp"

#include <unistd.h>

#include <anyshmem/abi/report.hpp>
#include <chrono>
#include <future>
#include <mutex>

#include "config/launch.hpp"
#include "diag/call_site.hpp"
#include "diag/global_exit.hpp"
#include "util/output.hpp"
#include "util/per_thread.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail::failure {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono_literals::operator""ms;

constexpr std::chrono::nanoseconds kKernelsLeave{kLeaveWithinNs};
constexpr auto kKernelsEnd = 1000ms;
/// Synchronizing an idle device takes far less than this, even on an overloaded machine.
constexpr auto kIdleDeviceAnswers = 500ms;
constexpr auto kOutputEnds = 500ms;
constexpr auto kSalvageEnds = 3000ms;

struct Record {
  std::recursive_mutex mutex;
  std::atomic<int> pe{-1};
  std::atomic<bool> calls_return{false};
  std::atomic<bool> refusals_silent{false};
  std::atomic<Clock::time_point> when{};
  std::string cause;
  int status = kOwnFailure;
  bool is_exiting = false;  ///< A global exit or a signal is ending the process.
  AbortHooks abort_hooks;
  FailureQuery query;
};

Record& record() { return per_process<Record>(); }

std::string& thread_error() {
  struct LastError {
    std::string line;
  };
  return per_thread<LastError>().line;
}

thread_local std::uint64_t thread_refusals = 0;

std::string line_of(const std::string& text) {
  int pe = record().pe;
  try {
    if (pe < 0) pe = detect_launch().rank;
  } catch (const Error&) {
    return "anyshmem: PE ?: " + text;  // The launcher's variables are what is wrong.
  }
  return concat("anyshmem: PE ", pe, ": ", text);
}

void print(const std::string& text) {
  const std::string line = text + "\n";
  // If stderr is gone, there is nowhere to say so.
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), line.size());
}

/// Runs a shutdown step that could block for ever, and returns whether it ended within `limit`.
bool run_at_most(std::chrono::milliseconds limit, std::function<void()> step) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(step));
  const std::future<void> done = task->get_future();
  try {
    LibraryThread("anyshmem-end", [task] { (*task)(); }).detach();
    return done.wait_for(limit) == std::future_status::ready;
  } catch (const Error&) {
    return false;  // If no thread can start, the process must still end, so the step is skipped.
  }
}

/// Copies the hooks, so that they can run without the lock.
AbortHooks current_hooks() {
  const std::scoped_lock lock(record().mutex);
  return record().abort_hooks;
}

void salvage() {
  if (auto save = current_hooks().salvage) run_at_most(kSalvageEnds, std::move(save));
}

[[noreturn]] void end_process(int status) {
  wind_down();
  ::_exit(status);
}

void fail(const std::string& cause, int status, int lost_pe, bool is_own_call) {
  std::unique_lock lock(record().mutex);
  if (has_failed()) {
    lock.unlock();
    return defer_to_failure();
  }
  say(cause);
  record().cause = line_of(cause);
  record().status = status;
  state::has_failed = true;
  if (is_own_call) stop_debugger();
  try {
    if (record().query) record().query(cause, lost_pe);
  } catch (const std::exception& error) {
    say(concat("cannot ask the other PEs where they wait: ", error.what()));
  }
  record().when = Clock::now();
  state::has_stopped = true;
  if (record().abort_hooks.stop) record().abort_hooks.stop(cause);
  const bool calls_return = record().calls_return;
  lock.unlock();
  if (!calls_return) end_process(status);
}

}  // namespace

void reset() {
  const std::scoped_lock lock(record().mutex);
  if (record().is_exiting) return;
  record().cause.clear();
  state::has_failed = false;
  state::has_stopped = false;
}

void set_pe(int pe) { record().pe = pe; }
void set_refusals_silent(bool silent) { record().refusals_silent = silent; }

void set_calls_return(bool calls_return) {
  std::unique_lock lock(record().mutex);
  if (record().is_exiting) return;
  // An earlier failure was left for a call to return. No call will now, so the process ends here.
  const bool is_unhandled = has_failed() && record().calls_return && !calls_return;
  record().calls_return = calls_return;
  lock.unlock();
  if (is_unhandled) end_process(record().status);
}

void set_abort_hooks(AbortHooks abort_hooks) {
  const std::scoped_lock lock(record().mutex);
  record().abort_hooks = std::move(abort_hooks);
}

void set_failure_query(FailureQuery query) {
  const std::scoped_lock lock(record().mutex);
  record().query = std::move(query);
}

bool is_overdue() { return has_stopped() && Clock::now() > record().when.load() + kKernelsLeave; }

void say(const std::string& text) { print(line_of(text)); }
void say_for_job(const std::string& text) { print("anyshmem: " + text); }

void fail_job(const std::string& cause, int status, int lost_pe) {
  fail(cause, status, lost_pe, false);
}

void begin_exit() {
  std::unique_lock lock(record().mutex);
  const bool is_ending = has_failed() && !record().calls_return;
  record().is_exiting = true;
  record().calls_return = false;
  record().when = Clock::now();
  state::has_failed = true;
  state::has_stopped = true;
  if (record().abort_hooks.stop) record().abort_hooks.stop("");
  lock.unlock();
  if (is_ending) await_exit();
}

void note_exit(int status, std::function<void()> await_kernels) {
  // After a clean exit, a static destructor may yet finalize, and needs the kernels to go on.
  if (status == 0 || run_at_most(kIdleDeviceAnswers, std::move(await_kernels))) return salvage();
  set_calls_return(true);  // The exit goes on, with its own status.
  fail_job(concat("exit: status ", status, ", without finalize and with kernels still running"));
  wind_down();
}

void fail_call(const char* call, const std::exception& error) {
  const bool peer_lost = dynamic_cast<const PeerLost*>(&error) != nullptr;
  const bool fatal = dynamic_cast<const JobError*>(&error) != nullptr;
  if (peer_lost || has_failed()) {
    fail_job(concat(call, ": ", error.what()), peer_lost ? kPeerFailure : kOwnFailure);
  } else if (fatal || !record().calls_return) {
    fail(concat(call, ": ", error.what(), CallSite::here().suffix()), kOwnFailure, -1, true);
  } else {
    refuse_call(call, error.what());
  }
}

void refuse_call(const char* call, const std::string& cause) {
  const std::string text = concat(call, ": ", cause);
  // Only the printed line names the place. A caller that reads last_error() knows its own.
  if (!record().refusals_silent) say(text + CallSite::here().suffix());
  thread_error() = line_of(text);
  ++thread_refusals;
}

std::uint64_t calls_refused() { return thread_refusals; }

void rethrow() { throw JobError("the job has failed"); }

void wind_down() {
  if (auto await = current_hooks().await_kernels) run_at_most(kKernelsEnd, std::move(await));
  run_at_most(kOutputEnds, flush_c_streams);
  salvage();
}

void defer_to_failure() {
  if (has_failed() && !record().calls_return) await_exit();
}

const char* last_error() {
  if (has_failed()) {
    const std::scoped_lock lock(record().mutex);
    thread_error() = record().cause;
  }
  return thread_error().empty() ? nullptr : thread_error().c_str();
}

void clear_error() { thread_error().clear(); }

}  // namespace anyshmem::detail::failure
