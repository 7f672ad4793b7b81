#include "api/openshmem/teams.hpp"

#include "api/openshmem/extension.hpp"
#include "api/openshmem/group.hpp"

namespace anyshmem::detail::openshmem {
namespace {

/// Null unless the request can be met. Sets the result to no team.
const char* fault_of(const TeamRequest& request) {
  if (request.team == nullptr) return "the pointer for the result is null";
  *request.team = SHMEM_TEAM_INVALID;
  if ((request.mask & ~SHMEM_TEAM_NUM_CONTEXTS) != 0) return "the mask has unknown bits";
  if (request.mask == 0) return nullptr;
  if (request.config == nullptr) return "the mask is not 0, but the configuration is null";
  return request.config->num_contexts < 0 ? "num_contexts is negative" : nullptr;
}

void hand_over(Call call, TeamHandle team, const TeamRequest& request) {
  *request.team = wrap(team);
  if (team == TeamHandle::kInvalid || request.mask == 0) return;
  in_job(call, [&] {
    Extension& extension = Extension::get();
    const std::scoped_lock lock(extension.teams_mutex);
    extension.contexts_asked_for[team] = request.config->num_contexts;
  });
}

}  // namespace

int split_strided(Call call, TeamHandle parent, int start, int stride, int size,
                  const TeamRequest& request) {
  if (const char* fault = fault_of(request)) return host::refuse(call, fault);
  TeamHandle team = TeamHandle::kInvalid;
  const int result = host::split_team(call, parent, start, stride, size, &team);
  hand_over(call, team, request);
  return result;
}

int split_2d(Call call, TeamHandle parent, int width, const TeamRequest& row,
             const TeamRequest& column) {
  for (const char* fault : {fault_of(row), fault_of(column)}) {
    if (fault != nullptr) return host::refuse(call, fault);
  }
  TeamHandle teams[2]{};
  const int result = host::split_2d(call, parent, width, &teams[0], &teams[1]);
  hand_over(call, teams[0], row);
  hand_over(call, teams[1], column);
  return result;
}

int get_config(Call call, TeamHandle team, long mask, shmem_team_config_t* config) {
  const auto body = [&] {
    if (find_team(kGroup, call, team) == nullptr) return 1;
    if (mask == 0) return 0;
    if (mask != SHMEM_TEAM_NUM_CONTEXTS) return host::refuse(call, "the mask has unknown bits");
    if (config == nullptr) return host::refuse(call, "the pointer for the result is null");
    Extension& extension = Extension::get();
    const std::scoped_lock lock(extension.teams_mutex);
    const auto found = extension.contexts_asked_for.find(team);
    config->num_contexts = found != extension.contexts_asked_for.end() ? found->second : 0;
    return 0;
  };
  return in_job(call, body, 1);
}

void destroy_team(Call call, TeamHandle team) {
  if (team == TeamHandle::kInvalid) return;
  in_job(call, [&] {
    host::destroy_team(call, team);
    Extension& extension = Extension::get();
    const std::scoped_lock lock(extension.teams_mutex);
    extension.contexts_asked_for.erase(team);
  });
}

int create_context(Call call, TeamHandle team, shmem_ctx_t* context) {
  Context made = Context::kInvalid;
  const int result = host::create_context(call, team, context != nullptr ? &made : nullptr);
  if (context != nullptr) *context = wrap(made);
  return result;
}

int get_team(Call call, shmem_team_t* team) {
  if (team == nullptr) return host::refuse(call, "the pointer for the result is null");
  *team = SHMEM_TEAM_INVALID;
  if (call.context == Context::kInvalid) return 1;
  const auto body = [&] {
    const auto bits = static_cast<std::uint64_t>(call.context);
    const Team* record =
        (bits & kWorldNumbering) != 0 ? nullptr : GroupAccess<HostThread>::record_of(bits);
    *team = record == nullptr ? SHMEM_TEAM_WORLD : wrap(runtime().teams().public_handle(*record));
    return 0;
  };
  return in_job(call, body, 1);
}

}  // namespace anyshmem::detail::openshmem
