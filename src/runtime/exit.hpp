// How a process ends while it is in a job: by exit(), or by a global exit.
#pragma once

#include <functional>

namespace anyshmem::detail {

/// For init. From then on, an exit that leaves a job of several PEs unfinalized has a status other
/// than 0. Call it after the GPU's runtime has started, so as to act before that ends.
void watch_exit();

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

}  // namespace anyshmem::detail
