// What happens when the program exits while it is in a job.
#include "api/exit.hpp"
#include <unistd.h>
#include <cstdlib>
#include "api/entry.hpp"
#include "diag/global_exit.hpp"

namespace anyshmem::detail {

namespace {

pid_t job_process = 0;  ///< A forked child has the Runtime, but none of its threads or kernels.

bool is_in_job() { return ::getpid() == job_process && Meeting::current != nullptr; }

void before_destructors(int status, void* /*unused*/) {
  if (::getpid() != job_process || runs_exit_handlers()) return;
  if (Runtime::current != nullptr) runtime().monitor().check_kernels();
  failure::defer_to_failure();
  if (Runtime::current != nullptr) failure::note_exit(status & 0xff, runtime().kernel_waiter());
}

/// The peers may end before they notice this PE's exit, so the PE reports it and sets its own
/// status.
void after_destructors(int status, void* /*unused*/) {
  if (!is_in_job() || (status & 0xff) != 0) return;
  if (Meeting::current->membership().connections().bootstrap().size() == 1) return;
  failure::defer_to_failure();
  const int ours = failure::has_failed() ? kPeerFailure : kOwnFailure;
  failure::say(
      concat("exit: status 0, without finalize; that fails the job, so the status is ", ours));
  std::exit(ours);  // NOLINT(concurrency-mt-unsafe): glibc goes on with the handlers that are left.
}

/// Follows the static destructors of the program and of every library that links this one.
[[gnu::destructor]] void at_unload() {
  if (!is_in_job()) return;
  if (runs_exit_handlers()) return end_exit_handlers(true);  // The network must still be whole.
  // A handler that is added now runs after the destructors of all other libraries too.
  if (::on_exit(after_destructors, nullptr) != 0) failure::say("exit: on_exit has failed");
}

}  // namespace

void watch_exit() {
  job_process = ::getpid();
  static const int registered = ::on_exit(before_destructors, nullptr);
  if (registered != 0) throw Error("on_exit has failed");
}

void host::global_exit(int status) {
  if (runs_exit_handlers()) end_exit_handlers(false);
  if (is_in_job() && Runtime::current != nullptr) runtime().spread_exit(status);
  if (is_in_job()) Meeting::current->membership().exit(status);
  std::exit(status);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace anyshmem::detail
