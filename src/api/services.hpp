// The operations that only the library's own C interfaces need.
#pragma once

#include <anyshmem/abi/entry_points.hpp>

#include "team/teams.hpp"

namespace anyshmem::detail {

/// As realloc, but collective. If it returns null for a size above 0, the old block stands.
void* reallocate(Call call, void* pointer, std::size_t bytes);

/// A PE's place in the world or on its machine, if init has not bound the GPU yet.
std::optional<TeamRank> rank_while_unbound(TeamHandle team);

namespace host {
/// A unique id for an init with these options.
int make_unique_id(Call call, std::uint8_t* id, const InitOptions& options);
/// Makes a team of the `size` PEs that call with this `id`, each with its `rank`. No other PE
/// calls.
int join_team_by_id(Call call, std::uint64_t id, int size, int rank, TeamHandle* team);
/// What a nested init checks. Returns 0 if the running job is the one that `options` asks for.
int confirm_job(Call call, const InitOptions& options);
/// Makes a team of PEs of the world, which only they call.
int join_team(Call call, const int* pes, std::size_t count, const Teams::Allgather& allgather,
              TeamHandle* team);
}  // namespace host

}  // namespace anyshmem::detail
