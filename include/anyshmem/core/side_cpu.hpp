// The runtime as host threads and the cpu device's kernels reach it. On a host thread a failure
// throws, and the library's entry point catches it; in a kernel the call returns.
#pragma once

#include <anyshmem/core/problem.hpp>
#include <anyshmem/export.hpp>

namespace anyshmem::detail {

extern ANYSHMEM_EXPORT State host_state;

ANYSHMEM_INLINE const State& state() { return host_state; }

inline constexpr bool kWatched = true;

/// Tries of a wait before it counts as slow. Few, since the peer may need this core.
inline constexpr unsigned kEagerTries = 16;

ANYSHMEM_EXPORT bool idle(SlowWait* wait);
ANYSHMEM_EXPORT void attend_now(const Job* job, const char* call, const Problem& problem);
ANYSHMEM_EXPORT void report_fault(const Job* job, const char* call, const Problem& problem);
ANYSHMEM_EXPORT void wake_proxy();

template <class Describe>
ANYSHMEM_INLINE void attend(const Job* job, const char* call, bool in_vain, Describe problem) {
  if (in_vain) attend_now(job, call, problem());
}

ANYSHMEM_INLINE void report_in_job(const Job& job, const char* call, const Problem& problem) {
  report_fault(&job, call, problem);
}

}  // namespace anyshmem::detail
