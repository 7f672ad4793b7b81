// Extensions to OpenSHMEM.
#pragma once

#include <shmem.h>

// The PEs of this machine, however they reach each other.
#define SHMEMX_TEAM_NODE ANYSHMEM_C_HANDLE(shmem_team_t, 3)
// The PEs that have this PE's rank in their machines.
#define SHMEMX_TEAM_SAME_LOCAL_RANK ANYSHMEM_C_HANDLE(shmem_team_t, 4)

#if defined(__cplusplus)
extern "C" {
#endif
#pragma GCC visibility push(default)
ANYSHMEM_C_EXTENSIONS(ANYSHMEM_C_DECLARE)
#pragma GCC visibility pop
#if defined(__cplusplus)
}
#endif

#if defined(__cplusplus) && __cplusplus >= 201703L
extern "C++" {  // Programs may include this header inside extern "C".
#include <anyshmem/abi/handles.hpp>

/// The same team as a rocshmem_team_t, which a kernel can use.
inline anyshmem::detail::TeamHandle shmemx_to_rocshmem(shmem_team_t team) {
  return anyshmem::detail::TeamHandle(reinterpret_cast<std::uintptr_t>(team));
}

inline shmem_team_t shmemx_from_rocshmem(anyshmem::detail::TeamHandle team) {
  return reinterpret_cast<shmem_team_t>(std::uintptr_t(team));
}
}
#endif
