// Set-up, exit and the queries about the job.
#pragma once

#include <anyshmem/abi/state.hpp>

namespace anyshmem::detail::openshmem {

/// Returns 0 for success. Unless it `returns_failure`, a failure is handled like any other.
int start_up(Call call, bool returns_failure);
int start_up_threads(Call call, int requested, int* provided);
/// For start_pes: only the first call counts, and a normal exit finalizes.
void start_until_exit(Call call);

void give_name(Call call, char* name);
bool is_pe(int pe);
bool runs_our_executable(int pe);
bool is_symmetric(const void* address);
/// Null unless loads and stores can reach that member's copy.
void* pointer_in(Call call, TeamHandle team, const void* symmetric, int pe);

}  // namespace anyshmem::detail::openshmem
