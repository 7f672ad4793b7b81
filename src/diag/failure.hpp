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

/// How the job is brought to rest. Each may be empty.
struct AbortHooks {
  std::function<void(const std::string& cause)> stop;  ///< Tells peers and kernels. Never blocks.
  std::function<void()> await_kernels;
  std::function<void()> salvage;  ///< Saves the trace of a job that ends early. May block.
};

/// Forgets the last job's failure.
void reset();
void set_pe(int pe);
/// Turning it off after a failure ends the process, as the failure would have.
void set_calls_return(bool calls_return);
/// For a caller that passes every error on itself. A failure of the job is still printed.
void set_refusals_silent(bool silent);
void set_abort_hooks(AbortHooks abort_hooks);

/// Runs between a failure's first line and the brakes, while every wait of the job still stands.
using FailureQuery = std::function<void(const std::string& cause, int gone)>;
void set_failure_query(FailureQuery query);

namespace state {
inline std::atomic<bool> has_failed{false};
inline std::atomic<bool> has_stopped{false};
}  // namespace state
inline bool has_failed() { return state::has_failed.load(std::memory_order_acquire); }
/// Whether the inquest is over too, so that waits give up and calls do nothing.
inline bool has_stopped() { return state::has_stopped.load(std::memory_order_acquire); }
/// Whether the job failed so long ago that a kernel which still waits will never leave by itself.
bool is_overdue();

/// Prints "anyshmem: PE <n>: <text>" as one write.
void say(const std::string& text);
/// The same without the PE.
void say_for_job(const std::string& text);

/// Says why and stops the job. Unless calls return, it then ends the process. The first cause wins.
/// `gone` is the PE whose end is the cause, if there is one.
void fail_job(const std::string& cause, int status = kOwnFailure, int gone = -1);

/// The process is about to end by request, so nothing that happens from now on is worth a word.
/// Stops the job, and returns to the first caller only.
void begin_exit();

/// The program has called exit() in a running job. If it has failed and left kernels running, this
/// fails the job to end them: a destructor might wait for them for ever, and under MPS they must
/// not outlast the process.
void note_exit(int status, std::function<void()> await_kernels);

/// Deals with what a call threw: fails the job, or if calls return and it can go on, only the call.
void fail_call(const char* call, const std::exception& error);

/// For a call that has a result to say it in: the job goes on either way.
void refuse_call(const char* call, const std::string& cause);

/// How many of this thread's calls have been refused.
std::uint64_t calls_refused();

/// Leaves a call of a job that has failed. The cause has been told already.
[[noreturn]] void rethrow();

/// Gives the kernels of a stopped job a moment to end, and the program's output one to be written.
void wind_down();

/// Keeps a thread from ending the process in another way while a failure is ending it.
void defer_to_failure();

const char* last_error();
void clear_error();

}  // namespace failure
}  // namespace anyshmem::detail
