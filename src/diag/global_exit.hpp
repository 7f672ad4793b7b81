// How a global exit runs the program's exit handlers, and ends the process.
#pragma once

#include <functional>

namespace anyshmem::detail {

// These two follow failure::begin_exit(). They run the program's exit handlers, for a limited time,
// and then `last_step` unless it is empty.

/// The thread that has called global_exit calls this.
[[noreturn]] void exit_by_request(int status, std::function<void()> last_step);
/// A library thread calls this when a peer has asked for the exit. The handlers would destroy data
/// that the main thread uses, so they run only if that thread reaches await_exit().
[[noreturn]] void exit_for_peer(int status, std::function<void()> last_step);

/// Blocks the calling thread while another ends the process. It returns only to a call that an exit
/// handler makes in a global exit.
void await_exit();
bool runs_exit_handlers();

/// Skips the remaining exit handlers and ends the process. The thread that runs them calls this.
/// With `only_for_last_step`, it returns instead if the exit has no last step.
void end_exit_handlers(bool only_for_last_step);

}  // namespace anyshmem::detail
