// The host's calls that make and destroy teams and contexts.
#include <algorithm>
#include <span>
#include <utility>

#include "api/entry.hpp"
#include "api/services.hpp"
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

/// The standard lets non-members pass on the invalid team that a split gave them, so that fails
/// without a message.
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

/// `split` gets the parent's record.
template <class Split>
int split_parent(Call call, TeamHandle parent, TeamHandle* team, Split split) {
  return make_handle(call, team, [&] {
    Team* record = find_team(HostThread{}, call, parent);
    if (record == nullptr) return refuse_team(call, parent);
    const OuterTraceScope traced(call, Activity::kTeam);
    return split(*record);
  });
}

int split_by_triplet(Call call, TeamHandle parent, int start, int stride, int size,
                     TeamHandle* team, Signature signature) {
  return split_parent(call, parent, team, [&](Team& record) {
    const std::vector<int> ranks = strided_ranks(start, stride, size, record.size);
    *team = runtime().teams().split(call, record, ranks, signature);
    return ranks.empty() ? refuse_triplet(call, start, stride, size, record.size) : 0;
  });
}

/// Empty if the ranks are distinct members of the parent.
std::string fault_in(const int* ranks, std::size_t count, int parent_size) {
  if (ranks == nullptr && count != 0) return "the list of members is null";
  std::vector<bool> seen(parent_size);
  for (const int rank : std::span(ranks, count)) {
    if (rank < 0 || rank >= parent_size)
      return concat("member ", rank, " is out of range 0 to ", parent_size - 1);
    if (seen[rank]) return concat("member ", rank, " is listed twice");
    seen[rank] = true;
  }
  return "";
}

}  // namespace

Team* GroupAccess<HostThread>::record_of(std::uint64_t handle) {
  return runtime().teams().host_record(handle & kRecordBits);
}

bool GroupAccess<HostThread>::is_known(Context context) {
  return runtime().contexts().knows(context);
}

// A PE with bad arguments takes part in the split before it refuses them, so that the others report
// a mismatch instead of waiting.

int host::split_team(Call call, TeamHandle parent, int start, int stride, int size,
                     TeamHandle* team) {
  const Signature signature{Collective::kSplit, unsigned(size) & 0xff'ffff,
                            std::uint64_t{unsigned(stride)} << 32 | unsigned(start)};
  return split_by_triplet(call, parent, start, stride, size, team, signature);
}

int host::split_per_pe(Call call, TeamHandle parent, int start, int stride, int size,
                       TeamHandle* team) {
  return split_by_triplet(call, parent, start, stride, size, team, {Collective::kMakeTeam});
}

int host::make_team(Call call, TeamHandle parent, const int* ranks, std::size_t count,
                    TeamHandle* team) {
  return split_parent(call, parent, team, [&](Team& record) {
    const std::string fault = fault_in(ranks, count, record.size);
    const std::vector<int> members(ranks, ranks + (fault.empty() ? count : 0));
    *team = runtime().teams().split(call, record, members, {Collective::kMakeTeam});
    return fault.empty() ? 0 : refuse(call, fault.c_str());
  });
}

int host::join_team(Call call, const int* pes, std::size_t count, const Teams::Allgather& allgather,
                    TeamHandle* team) {
  return make_handle(call, team, [&] {
    const std::string fault = fault_in(pes, count, state().n_pes);
    if (!fault.empty()) return refuse(call, fault.c_str());
    if (std::find(pes, pes + count, state().my_pe) == pes + count) {
      return refuse(call, "this PE is not among the members");
    }
    const OuterTraceScope traced(call, Activity::kTeam);
    *team = runtime().teams().join({pes, pes + count}, allgather);
    return 0;
  });
}

int host::join_team_by_id(Call call, std::uint64_t id, int size, int rank, TeamHandle* team) {
  return make_handle(call, team, [&] {
    if (rank < 0 || rank >= size || size > state().n_pes) {
      return refuse(call, concat("index ", rank, " and size ", size, " make no team: it needs ",
                                 "0 <= index < size <= ", state().n_pes)
                              .c_str());
    }
    const OuterTraceScope traced(call, Activity::kTeam);
    const TeamHandle members = runtime().active_sets().team_with_id(call, id, size, rank);
    *team = runtime().teams().split(call, *require_team(HostThread{}, call, members),
                                    strided_ranks(0, 1, size, size), {Collective::kMakeTeam});
    return 0;
  });
}

int host::split_2d(Call call, TeamHandle parent, int width, TeamHandle* row, TeamHandle* column) {
  if (column == nullptr) return refuse(call, "the pointer for the result is null");
  *column = TeamHandle::kInvalid;
  const int result = split_parent(call, parent, row, [&](Team& record) {
    const int across = std::clamp(width, 1, record.size);
    const auto split = [&](int start, int stride, int size) {
      return runtime().teams().split(
          call, record, strided_ranks(start, stride, width < 1 ? 0 : size, record.size),
          {Collective::kSplit2d, 0, unsigned(std::min(width, across))});
    };
    const int x = record.rank % across;
    *row = split(record.rank - x, 1, std::min(across, record.size - (record.rank - x)));
    *column = split(x, across, (record.size - x + across - 1) / across);
    return width < 1 ? refuse(call, concat("xrange is ", width, ", but must be at least 1").c_str())
                     : 0;
  });
  if (result != 0 && row != nullptr) destroy_team(call, std::exchange(*row, TeamHandle::kInvalid));
  return result;
}

void host::destroy_team(Call call, TeamHandle team) {
  if (team == TeamHandle::kInvalid) return;
  in_job(call, [&] {
    if (team <= TeamHandle::kLastPredefined) {
      throw Error("the predefined teams cannot be destroyed");
    }
    const Team& record = *require_team(HostThread{}, call, team);
    const OuterTraceScope traced(call, Activity::kTeam);
    quiet(HostThread{}, call);
    runtime().contexts().destroy_all_of(record);
    runtime().captures().revoke(pointer_to(std::uint64_t(team) & kRecordBits), 1, Revoked::kTeam);
    runtime().channels().destroy(record);
    runtime().teams().destroy(team);
  });
}

TeamHandle host::active_set(Call call, int start, int log_stride, int size, const void* sync) {
  return in_job(call, [&] {
    const Topology& topology = runtime().topology();
    const bool sane = start >= 0 && size >= 1 && log_stride >= 0 && log_stride < 31;
    const int stride = sane && size > 1 ? 1 << log_stride : 1;
    const bool fits = sane && start + std::int64_t{stride} * (size - 1) < topology.n_pes;
    const int along = fits ? topology.my_pe - start : -1;
    if (along < 0 || along % stride != 0 || along / stride >= size) {
      throw Error("the active set with start ", start, ", log stride ", log_stride, " and size ",
                  size, fits ? " does not include this PE" : " does not fit in the job");
    }
    const std::uint64_t offset = address_of(sync) - address_of(runtime().heap().base());
    return runtime().active_sets().team_of(
        call, start, stride, size, offset < topology.heap_limit ? offset : ActiveSets::kNoSync);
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

Context host::world_context(Call call) {
  return in_job(call, [] { return make_context(runtime().teams().world(kDeviceSide), true, 0); });
}

void host::destroy_context(Call call) {
  if (call.context == Context::kInvalid) return;
  in_job(call, [&] {
    if (call.context == Context::kDefault) throw Error("the default context cannot be destroyed");
    quiet(HostThread{}, call);
    runtime().contexts().destroy(call.context);
  });
}

}  // namespace anyshmem::detail
