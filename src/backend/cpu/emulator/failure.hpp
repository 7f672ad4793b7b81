// Faults in kernels, which have no caller to return an error to.
#pragma once

#include <string_view>

namespace anyshmem::detail::cpu {

/// Prints one line. Safe in a signal handler.
void report(std::string_view cause);

/// Reports and ends the process, since other work-groups and PEs may wait on the one that failed.
[[noreturn]] void fail(std::string_view cause);

}  // namespace anyshmem::detail::cpu
