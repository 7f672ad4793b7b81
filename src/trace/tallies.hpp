// The counters of this process's threads. Each has its own, so counting takes no lock.
#pragma once

#include "trace/counts.hpp"

namespace anyshmem::detail::trace {

/// Zeroes them for a new job. No thread may be in a call.
void restart_tallies(int n_pes);

/// Adds up those of all threads, including the ones that have ended.
Counts sum_tallies();

}  // namespace anyshmem::detail::trace
