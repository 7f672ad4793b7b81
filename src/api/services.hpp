// The operations that only the library's own C interfaces need.
#pragma once

#include <anyshmem/abi/entry_points.hpp>

#include "team/teams.hpp"

namespace anyshmem::detail {

/// As realloc, but collective. If it returns null for a size above 0, the old block stands.
void* reallocate(Call call, void* pointer, std::size_t bytes);

namespace host {
/// What a nested init checks. Returns 0 if the running job is the one that `options` asks for.
int confirm_job(Call call, const InitOptions& options);
/// Makes a team of PEs of the world, which only they call.
int join_team(Call call, const int* pes, std::size_t count, const Teams::Allgather& allgather,
              TeamHandle* team);
}  // namespace host

}  // namespace anyshmem::detail
