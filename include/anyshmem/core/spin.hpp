// The loop in which the library waits, unless for a word of a round.
#pragma once

#include <anyshmem/core/span.hpp>

namespace anyshmem::detail {

/// Calls `ready` until it returns true. Returns false if the job has failed instead. `stalled`
/// gives the Problem to report; a quick wait never calls it.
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
      wait = {job_of(call), call.name, {}, 0, false};
    }
    wait.problem = stalled();
    if (!idle(&wait)) return false;
  }
  return true;
}

}  // namespace anyshmem::detail
