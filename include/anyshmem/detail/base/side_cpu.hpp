// The runtime as host threads and the cpu device's kernels reach it. On a host thread a failure
// throws, and the library's entry point catches it; in a kernel the call returns.
#pragma once

#include <anyshmem/abi/cpu_services.hpp>
#include <anyshmem/detail/base/report.hpp>

namespace anyshmem::detail {

ANYSHMEM_INLINE const State& state() { return host_state; }

inline constexpr bool kWatched = true;

/// Tries of a wait before it counts as slow. Few, since the peer may need this core.
inline constexpr unsigned kEagerTries = 16;

template <class Describe>
ANYSHMEM_INLINE void progress(const Job* job, const char* call, bool in_vain, Describe problem) {
  if (in_vain) progress_now(job, call, problem());
}

ANYSHMEM_INLINE void report_in_job(const Job& job, const char* call, const ErrorRecord& problem) {
  report_fault(&job, call, problem);
}

}  // namespace anyshmem::detail
