// What the library's waits and the program's own loops share, on a CPU.
#pragma once

#include <anyshmem/abi/report.hpp>

namespace anyshmem::detail {

/// Has a wait report that it has stalled, answer a roll call, or time out. After a timeout a host
/// thread throws, and a kernel's gets false.
bool report_if_due(SlowWait& wait, std::uint64_t waited);

/// Lets the work-group's other threads run, and ends a thread that outstays a failure.
void check_abort_in_kernel();

/// Between a host thread's polls of a kernel that may be waiting. An interrupt fails the job.
void pause_for_kernel(std::uint64_t waited);

}  // namespace anyshmem::detail
