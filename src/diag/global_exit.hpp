// How a global exit runs the program's exit handlers, and ends the process.
#pragma once

#include <functional>

namespace anyshmem::detail {

// These two follow failure::begin_exit(). They run the program's exit handlers, for a limited time,
// and then `last_step` unless it is empty.

/// On the thread that has asked for the exit.
[[noreturn]] void exit_by_request(int status, std::function<void()> last_step);
/// On a thread of the library. The handlers would pull the program's data from under its main
/// thread, so they run only if that thread comes to await_exit().
[[noreturn]] void exit_for_peer(int status, std::function<void()> last_step);

/// For a thread that must not go on, since another is ending the process. It returns only to a call
/// that an exit handler makes in a global exit.
void await_exit();
bool runs_exit_handlers();

/// For the thread that runs the exit handlers: leaves out the rest of them, and ends the process.
/// With `only_for_last_step`, it returns instead if the exit has no last step.
void end_exit_handlers(bool only_for_last_step);

}  // namespace anyshmem::detail
