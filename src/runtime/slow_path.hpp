// What the library's waits and the program's own loops share, on a CPU.
#pragma once

#include <anyshmem/core/problem.hpp>

namespace anyshmem::detail {

/// Has a wait report that it has stalled, answer a roll call, or time out. After a timeout a host
/// thread throws, and a kernel's gets false.
bool speak_if_due(SlowWait& wait, std::uint64_t waited_ns);

/// Lets the work-group's other threads run, and ends a thread that outstays a failure.
void obey_in_kernel();

}  // namespace anyshmem::detail
