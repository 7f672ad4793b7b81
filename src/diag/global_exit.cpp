#include "diag/global_exit.hpp"

#include <unistd.h>

#include <anyshmem/abi/cpu_kernel.hpp>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "diag/failure.hpp"
#include "util/interrupt.hpp"
#include "util/output.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {
namespace {

constexpr std::chrono::milliseconds kMainThreadComes{100};
constexpr std::chrono::seconds kHandlersEnd{3};

struct GlobalExit {
  int status;
  std::function<void()> last_step;
};
/// This is never freed, since it is used after the static destructors.
std::atomic<const GlobalExit*> requested_exit{nullptr};
std::atomic<bool> wants_main_thread{false};
std::atomic<bool> is_exit_taken{false};
std::atomic<bool> is_at_last_step{false};
thread_local bool is_in_handlers = false;

[[noreturn]] void wait_for_ever() {
  for (;;) ::pause();
}

/// An interpreter has to shut down before the exit handlers run, and a kernel's stack is too small.
bool may_run_handlers() { return interrupt_check == nullptr && !cpu::in_kernel(); }

[[noreturn]] void end_global_exit() {
  if (is_at_last_step.exchange(true)) wait_for_ever();
  if (requested_exit.load()->last_step) requested_exit.load()->last_step();
  ::_exit(requested_exit.load()->status);
}

/// Flushes as exit() does after the handlers. Errors are ignored, since the process is ending.
void flush_streams() {
  for (std::ostream* stream : {&std::cout, &std::clog}) {
    if (stream->rdbuf() != nullptr) stream->rdbuf()->pubsync();
  }
  flush_c_streams();
}

[[noreturn]] void run_handlers() {
  is_in_handlers = true;
  std::exit(requested_exit.load()->status);  // NOLINT(concurrency-mt-unsafe)
}

[[noreturn]] void limit_handlers() {
  std::this_thread::sleep_for(kHandlersEnd);
  if (is_at_last_step) wait_for_ever();
  failure::say(concat("global_exit: the program's exit handlers did not end within ",
                      kHandlersEnd.count(), " s; the rest of them are left out"));
  end_global_exit();
}

void start_limit() {
  try {
    LibraryThread("anyshmem-exit", limit_handlers).detach();
  } catch (const Error& error) {
    failure::say(concat("global_exit: the exit handlers have no time limit: ", error.what()));
  }
}

}  // namespace

void exit_by_request(int status, std::function<void()> last_step) {
  requested_exit = new GlobalExit{status, std::move(last_step)};
  if (!may_run_handlers()) end_global_exit();
  start_limit();
  run_handlers();
}

void exit_for_peer(int status, std::function<void()> last_step) {
  requested_exit = new GlobalExit{status, std::move(last_step)};
  wants_main_thread = true;
  wants_main_thread.notify_all();
  std::this_thread::sleep_for(kMainThreadComes);
  if (is_exit_taken.exchange(true)) limit_handlers();
  start_limit();  // A stream may be locked by a thread that reads it.
  flush_streams();
  end_global_exit();
}

void await_exit() {
  if (is_in_handlers) return;
  if (::gettid() == ::getpid() && may_run_handlers()) {
    wants_main_thread.wait(false);
    if (!is_exit_taken.exchange(true)) run_handlers();
  }
  wait_for_ever();
}

bool runs_exit_handlers() { return is_in_handlers; }

void end_exit_handlers(bool only_for_last_step) {
  if (only_for_last_step && !requested_exit.load()->last_step) return;
  flush_streams();
  end_global_exit();
}

}  // namespace anyshmem::detail
