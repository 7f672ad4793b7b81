// What OpenSHMEM adds to the runtime's teams and contexts. An int is 0 for success.
#pragma once

#include "api/openshmem/handles.hpp"

namespace anyshmem::detail::openshmem {

/// What a program says of a team that it asks for.
struct TeamRequest {
  const shmem_team_config_t* config;
  long mask;
  shmem_team_t* team;
};

int split_strided(Call call, TeamHandle parent, int start, int stride, int size,
                  const TeamRequest& request);
int split_2d(Call call, TeamHandle parent, int width, const TeamRequest& row,
             const TeamRequest& column);
int get_config(Call call, TeamHandle team, long mask, shmem_team_config_t* config);
void destroy_team(Call call, TeamHandle team);

int create_context(Call call, TeamHandle team, shmem_ctx_t* context);
/// The team of the call's context.
int get_team(Call call, shmem_team_t* team);

}  // namespace anyshmem::detail::openshmem
