// The host's calls on teams and contexts.
#include <algorithm>

#include "api/entry.hpp"
#include "monitor/explain.hpp"

namespace anyshmem::detail {
namespace {

bool is_valid_triplet(int start, std::int64_t stride, int size, int parent_size) {
  const std::int64_t last = start + stride * (std::int64_t{size} - 1);
  return size >= 1 && (stride != 0 || size == 1) && std::min<std::int64_t>(start, last) >= 0 &&
         std::max<std::int64_t>(start, last) < parent_size;
}

/// The members' ranks in the parent; none if the triplet is invalid.
std::vector<int> strided_ranks(int start, std::int64_t stride, int size, int parent_size) {
  if (!is_valid_triplet(start, stride, size, parent_size)) return {};
  std::vector<int> ranks(size);
  for (int rank = 0; rank < size; ++rank) ranks[rank] = int(start + rank * stride);
  return ranks;
}

/// The standard lets non-members pass on the invalid team that a split gave them, so that is no
/// mistake to speak of.
int refuse_team(Call call, TeamHandle team) {
  return team == TeamHandle::kInvalid ? 1 : host::refuse(call, explain_stale_team(team).c_str());
}

int refuse_triplet(Call call, int start, int stride, int size, int parent_size) {
  const std::string why = size < 1 ? "the size must be at least 1"
                          : stride == 0 && size > 1
                              ? "a stride of 0 needs a size of 1"
                              : concat("the parent's PEs are 0 to ", parent_size - 1);
  return host::refuse(
      call, concat("start ", start, ", stride ", stride, " and size ", size, " make no team: ", why)
                .c_str());
}

/// For a call whose result says whether it could make something.
template <class Handle, class Make>
int make_handle(Call call, Handle* handle, Make make) {
  const auto attempt = [&] {
    if (handle == nullptr) return host::refuse(call, "the pointer for the result is null");
    try {
      *handle = Handle::kInvalid;
      return make();
    } catch (const OutOfMemory& error) {
      return host::refuse(call, error.what());
    }
  };
  return in_job(call, attempt, 1);
}

}  // namespace

Team* GroupAccess<HostThread>::record_of(std::uint64_t handle) {
  return runtime().teams().host_record(handle & kRecordBits);
}

bool GroupAccess<HostThread>::is_known(Context context) {
  return runtime().contexts().knows(context);
}

int host::split_team(Call call, TeamHandle parent, int start, int stride, int size,
                     TeamHandle* team) {
  return make_handle(call, team, [&] {
    Team* record = find_team(HostThread{}, call, parent);
    if (record == nullptr) return refuse_team(call, parent);
    const OuterTraceScope traced(call, Activity::kTeam);
    const std::vector<int> ranks = strided_ranks(start, stride, size, record->size);
    const Signature signature{Collective::kSplit, unsigned(size) & 0xff'ffff,
                              std::uint64_t{unsigned(stride)} << 32 | unsigned(start)};
    *team = runtime().teams().split(call, *record, ranks, signature);
    // Only now, so that PEs whose triplets differ hear of the mismatch instead of waiting.
    return ranks.empty() ? refuse_triplet(call, start, stride, size, record->size) : 0;
  });
}

void host::destroy_team(Call call, TeamHandle team) {
  if (team == TeamHandle::kInvalid) return;
  in_job(call, [&] {
    if (team <= TeamHandle::kMachine) {
      throw Error("the predefined teams cannot be destroyed");
    }
    const Team& record = *require_team(HostThread{}, call, team);
    const OuterTraceScope traced(call, Activity::kTeam);
    quiet(HostThread{}, call);
    runtime().contexts().destroy_all_of(record);
    runtime().captures().revoke(pointer_to(std::uint64_t(team) & kRecordBits), 1, Revoked::kTeam);
    runtime().teams().destroy(team);
  });
}

int host::create_context(Call call, TeamHandle team, Context* context) {
  return make_handle(call, context, [&] {
    const Team* record = find_team(HostThread{}, call, team);
    if (record == nullptr) return refuse_team(call, team);
    *context = runtime().contexts().create(*record, team == TeamHandle::kWorld);
    return 0;
  });
}

void host::destroy_context(Call call) {
  if (call.context == Context::kInvalid) return;
  in_job(call, [&] {
    if (call.context == Context::kDefault) throw Error("the default context cannot be destroyed");
    quiet(HostThread{}, call);
    runtime().contexts().destroy(call.context);
  });
}

// The queries go on answering after a failure, when the survivors need them most.

TeamRank rank_in_context(Library /*caller*/, Call call) {
  if (call.context == Context::kDefault && state().job != nullptr) {
    return {state().my_pe, state().n_pes};
  }
  if (cpu::in_kernel()) return rank_in_context(Thread{}, call);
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
  return rank_in_team(HostThread{}, call, handle);
}

int translate_pe(Library /*caller*/, Call call, TeamHandle from, int pe, TeamHandle to) {
  return translate_pe(HostThread{}, call, from, pe, to);
}

}  // namespace anyshmem::detail
