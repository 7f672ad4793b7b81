#pragma once

#include <sched.h>

#include <span>

namespace anyshmem::detail {

/// The cores that this process may run on. If they exceed a cpu_set_t, every bit is set.
inline cpu_set_t allowed_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &cores);
  }
  return cores;
}

/// Whether `threads` threads of one process find a core each, if every core is split evenly among
/// the processes that may run on it. `all` includes `ours`.
inline bool has_cores_for(int threads, const cpu_set_t& ours, std::span<const cpu_set_t> all) {
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (!CPU_ISSET(core, &ours)) continue;
    int users = 0;
    for (const cpu_set_t& theirs : all) users += CPU_ISSET(core, &theirs) ? 1 : 0;
    share += 1.0 / users;
  }
  constexpr double kRounding = 1e-9;
  return share + kRounding >= threads;
}

}  // namespace anyshmem::detail
