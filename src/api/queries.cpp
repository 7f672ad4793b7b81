// What a caller on a CPU can ask of teams and contexts. These calls go on answering after a
// failure, when the survivors need them most.
#include "api/entry.hpp"
#include "api/services.hpp"

namespace anyshmem::detail {
namespace {

/// Most teams exist only once the GPUs are known.
void bind_for_query(Call call, TeamHandle team) {
  if (is_gpu_unbound && team != TeamHandle::kInvalid && !cpu::in_kernel()) bind_gpu(call);
}

}  // namespace

TeamRank rank_in_context(Library /*caller*/, Call call) {
  if (call.context == Context::kDefault && state().job != nullptr) {
    return {state().my_pe, state().n_pes};
  }
  if (cpu::in_kernel()) return rank_in_context(Thread{}, call);
  if (call.context == Context::kDefault) {
    if (const auto place = rank_while_unbound(TeamHandle::kWorld)) return *place;
    if (state().job != nullptr) return {state().my_pe, state().n_pes};  // Just bound.
  }
  try {
    if (call.context != Context::kDefault) return rank_in_context(HostThread{}, call);
    const Launch launch = detect_launch();
    return {launch.rank, launch.size_is_known ? launch.size : -1};
  } catch (const std::exception& error) {
    failure::fail_call(call.name, error);
    return {-1, -1};
  }
}

TeamRank rank_in_team(Library /*caller*/, Call call, TeamHandle handle) {
  if (const auto place = rank_while_unbound(handle)) return *place;
  bind_for_query(call, handle);
  return rank_in_team(HostThread{}, call, handle);
}

int translate_pe(Library /*caller*/, Call call, TeamHandle from, int pe, TeamHandle to) {
  bind_for_query(call, from);
  return translate_pe(HostThread{}, call, from, pe, to);
}

TeamHandle team_at(Library /*caller*/, std::uintptr_t record) {
  const Team* team = state().job != nullptr ? runtime().teams().host_record(record) : nullptr;
  return team != nullptr ? team->handle : TeamHandle::kInvalid;
}

}  // namespace anyshmem::detail
