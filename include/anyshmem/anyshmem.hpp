// What anyshmem offers C++ programs beside the interfaces that it implements.
#pragma once

#include <anyshmem/version.h>

#pragma GCC visibility push(default)

namespace anyshmem {

/// With ANYSHMEM_ON_ERROR=return: why the job has failed, or else why this thread's latest failed
/// call did, or else null. The text lasts until the thread's next failure or query.
const char* last_error();

/// Forgets this thread's failed call. The failure of a job lasts until the next init.
void clear_error();

/// Prepares a hipModule_t or CUmodule, loaded at run time, for the calls that take no context. Call
/// it again after each init. Null does nothing: shared libraries prepare themselves.
void module_init(void* module = nullptr);

}  // namespace anyshmem

#pragma GCC visibility pop
