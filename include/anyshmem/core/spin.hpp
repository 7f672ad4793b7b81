// The one loop in which the library waits.
#pragma once

#include <anyshmem/core/check.hpp>

namespace anyshmem::detail {

/// Calls `ready` until it returns true. Returns false if the job has failed instead. `stalled`
/// gives the Problem to report; it is called only then, so a quick wait pays nothing for it.
template <class Ready, class Stalled>
ANYSHMEM_INLINE bool spin(Call call, Ready ready, Stalled stalled) {
  Patience patience;
  ANYSHMEM_NO_UNROLL
  for (unsigned tries = 0; !ready();) {
    if (tries < kEagerTries) {
      ++tries;
      device::relax();
      continue;
    }
    const Job* job = job_of(call);
    if (job == nullptr) continue;  // A module without State can wait, but not tell anyone.
    patience = idle(job, patience);
    if (patience.verdict == Patience::kReport) report_stall(job, call.name, stalled());
    if (patience.verdict == Patience::kTimeOut) report_fault(job, call.name, stalled());
    if (patience.verdict >= Patience::kTimeOut) return false;
  }
  return true;
}

}  // namespace anyshmem::detail
