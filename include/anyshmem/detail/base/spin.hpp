// The loop in which the library waits. Only the rounds of collectives have one of their own.
#pragma once

#include <anyshmem/detail/base/trace.hpp>

namespace anyshmem::detail {

/// Calls `ready` until it returns true. Returns false if the job has failed instead. `stalled`
/// gives the ErrorRecord to report; a quick wait never calls it.
template <class Ready, class Stalled>
ANYSHMEM_INLINE bool spin(Call call, Ready ready, Stalled stalled) {
  SlowWait wait;
  ANYSHMEM_NO_UNROLL
  for (unsigned tries = 0; !ready();) {
    if (!kWatched || tries < kEagerTries) {
      ++tries;
      device::relax();
      continue;
    }
    if (tries == kEagerTries) {
      ++tries;
      wait = {job_of(call), call.name, {}, 0, 0};
    }
    wait.problem = stalled();
    if (!idle(&wait)) return false;
  }
  return true;
}

}  // namespace anyshmem::detail
