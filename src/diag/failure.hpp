// What happens when a call, or the whole job, fails.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>

#include "util/error.hpp"
#include "util/exit_status.hpp"

namespace anyshmem::detail {

namespace failure {

/// The steps that stop a job after a failure. Each may be empty.
struct AbortHooks {
  std::function<void(const std::string& cause)> stop;  ///< Tells peers and kernels. Never blocks.
  std::function<void()> await_kernels;
  std::function<void()> salvage;  ///< Saves the trace of a job that ends early. May block.
};

/// Forgets the last job's failure.
void reset();
void set_pe(int pe);
/// Sets whether failed calls return. Turning that off after a failure ends the process.
void set_calls_return(bool calls_return);
/// Stops printing refused calls, for a binding that raises them. A job's failure is still printed.
void set_refusals_silent(bool silent);
void set_abort_hooks(AbortHooks abort_hooks);

/// Asks the PEs where they wait. It runs before the abort hooks, so every wait is still in place.
using FailureQuery = std::function<void(const std::string& cause, int lost_pe)>;
void set_failure_query(FailureQuery query);

namespace state {
inline std::atomic<bool> has_failed{false};
inline std::atomic<bool> has_stopped{false};
}  // namespace state
inline bool has_failed() { return state::has_failed.load(std::memory_order_acquire); }
/// Whether the failure query has ended too. From then on, waits return and calls do nothing.
inline bool has_stopped() { return state::has_stopped.load(std::memory_order_acquire); }
/// Whether the job failed so long ago that a kernel which still waits will never leave by itself.
bool is_overdue();

/// Prints "anyshmem: PE <n>: <text>" as one write.
void say(const std::string& text);
/// The same without the PE.
void say_for_job(const std::string& text);

/// Prints the cause and stops the job. Unless calls return, it then ends the process. The first
/// cause wins. `lost_pe` is the PE whose death is the cause, or -1.
void fail_job(const std::string& cause, int status = kOwnFailure, int lost_pe = -1);

/// Stops the job for a global exit or a signal, and suppresses the reports of later failures. It
/// does not return if a failure is already ending the process.
void begin_exit();

/// The program has called exit() in a running job. If it has failed and left kernels running, this
/// fails the job to end them: a destructor might wait for them for ever, and under MPS they must
/// not outlast the process.
void note_exit(int status, std::function<void()> await_kernels);

/// Deals with what a call threw: fails the job, or if calls return and it can go on, only the call.
void fail_call(const char* call, const std::exception& error);

/// Reports an error of a call that can return it as a status. The job always goes on.
void refuse_call(const char* call, const std::string& cause);

/// How many of this thread's calls have been refused.
std::uint64_t calls_refused();

/// Throws to leave a call of a job that has failed. The cause has been printed already.
[[noreturn]] void rethrow();

/// Waits for a stopped job's kernels, flushes output and saves the trace, each with a time limit.
void wind_down();

/// Keeps a thread from ending the process in another way while a failure is ending it.
void defer_to_failure();

const char* last_error();
void clear_error();

}  // namespace failure
}  // namespace anyshmem::detail
