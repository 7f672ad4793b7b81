#include "api/channel_calls.hpp"

#include "api/channel_plan.hpp"
#include "api/stream_entry.hpp"

namespace anyshmem::detail {
namespace {

bool starts_in_heap(const void* array) {
  return is_in_heap(*state().job->allocations, address_of(array), 1);
}

/// Whether the smaller array is a part of the larger that the call can overwrite or leave alone.
bool is_in_place(const Team& team, const ChannelWork& work) {
  switch (work.operation.kind) {
    case ChannelKind::kFcollect: return work.source == work.dest + team.rank * work.bytes;
    case ChannelKind::kReduceScatter:
      return work.dest >= work.source && (work.dest - work.source) % work.bytes == 0;
    case ChannelKind::kAlltoall: return work.dest == work.source && team.size == 1;
    case ChannelKind::kAlltoallRows: return false;
    default: return work.dest == work.source;
  }
}

void check_counts(Call call, const Team& team, const RowCounts& counts) {
  const std::size_t bytes = team.size * sizeof(std::int64_t);
  check_array(call, "the array of source's counts", counts.source, bytes, sizeof(std::int64_t));
  check_array(call, "the array of dest's counts", counts.dest, bytes, sizeof(std::int64_t));
  if (!counts.checks) check_apart(call, counts.dest, bytes, counts.source, bytes);
}

void check_norm(Call call, const ChannelWork& work) {
  const Norm& norm = work.norm;
  check_array(call, "residual", norm.residual, work.bytes, sizeof(Vector));
  check_array(call, "weight", norm.weight, norm.row_bytes, sizeof(Vector));
  check_apart(call, work.dest, work.bytes, norm.residual, work.bytes);
  check_apart(call, norm.residual, work.bytes, work.source, work.bytes);
}

void check(Call call, const Team& team, const ChannelWork& work) {
  const ChannelOperation& operation = work.operation;
  require(call, operation.root >= 0 && operation.root < team.size,
          {Cause::kBadRoot, std::uint64_t(std::int64_t{operation.root}), std::uint64_t(team.size)});
  const bool is_norm = operation.kind == ChannelKind::kReduceNorm;
  const unsigned alignment = is_norm               ? sizeof(Vector)
                             : operation.reduces() ? operation.type.bytes()
                                                   : 1;
  // Only the root of a broadcast reads its source.
  const bool sends = operation.kind != ChannelKind::kBroadcast || operation.root == team.rank;
  const std::size_t source_bytes = sends ? work.source_bytes(team.size) : 0;
  check_array(call, "dest", work.dest, work.dest_bytes(team.size), alignment);
  check_array(call, "source", work.source, source_bytes, alignment);
  if (work.bytes != 0 && !is_in_place(team, work)) {
    check_apart(call, work.dest, work.dest_bytes(team.size), work.source, source_bytes);
  }
  if (is_norm) check_norm(call, work);
  if (operation.kind == ChannelKind::kAlltoallRows) check_counts(call, team, work.counts);
}

/// The library learns only of the heap's frees.
Captures::Used used_by(const Team& team, const ChannelWork& work) {
  const auto tracked = [](const void* array) { return starts_in_heap(array) ? array : nullptr; };
  const bool has_counts = work.operation.kind == ChannelKind::kAlltoallRows;
  return {device_record(team), tracked(work.dest), tracked(work.source),
          has_counts ? tracked(work.counts.dest) : tracked(work.norm.residual),
          has_counts ? tracked(work.counts.source) : tracked(work.norm.weight)};
}

Signature signature_of(const ChannelWork& work) {
  const std::uint64_t row_bytes = work.norm.row_bytes;
  return {Collective::kOnChannels, work.operation.packed(),
          row_bytes != 0 ? work.bytes / row_bytes << 32 | row_bytes : work.bytes};
}

}  // namespace

void check_array(Call call, const char* name, const void* array, std::size_t bytes,
                 unsigned alignment) {
  if (bytes >> 47 != 0) throw Error("the count is negative or absurdly large");
  if (bytes == 0) return;
  check_buffer(call, array, bytes);
  check_word(call, array, alignment);
  if (!starts_in_heap(array)) require_reachable(name, array, bytes);
}

bool takes_channels(const Team& team, const ChannelWork& work) {
  const ChannelOperation& operation = work.operation;
  if (runtime().channels().find(team) || operation.averages) return true;
  const ElementType type = operation.type;
  if (operation.reduces() && (type.code == ElementType::kUnsigned || type.bytes() == 1))
    return true;
  if (work.bytes == 0) return false;
  const bool strict = state().job->strict;
  if (strict && operation.kind == ChannelKind::kFcollect && team.size > 1 &&
      is_in_place(team, work)) {
    return true;
  }
  // A job that is not strict lets a small all-reduce of local arrays pass, as rocSHMEM does.
  const bool stays_local =
      !strict && operation.kind == ChannelKind::kReduce &&
      work.bytes / type.bytes() <= small_words(team) / ((type.bytes() + 3) / 4);
  return !stays_local && !(starts_in_heap(work.dest) && starts_in_heap(work.source));
}

void queue_on_channels(Call call, Team& team, const ChannelWork& work, void* stream) {
  check(call, team, work);
  Channels& channels = runtime().channels();
  std::optional<Channels::Prepared> prepared = channels.find(team);
  if (!prepared) prepared = channels.prepare(call, team, {});
  const TraceScope traced(HostThread{}, call,
                          work.operation.reduces() ? Activity::kReduction : Activity::kCollective,
                          work.source_bytes(team.size));

  ChannelCall whole{work, plan_for(team, *prepared, work), signature_of(work),
                    queue_on(stream, used_by(team, work)).permit, prepared->layout};
  const bool can_end = runtime().teams().public_handle(team) > TeamHandle::kLastPredefined;
  const bool captured = whole.permit.revoked != nullptr;
  if (can_end && !captured) {
    whole.permit.finished = &reinterpret_cast<Team*>(whole.layout.own)->finished;
  }
  (whole.plan.flagged ? kernels::flagged_collective : kernels::bulk_collective)(whole, stream);
  if (can_end) {
    captured ? channels.note_captured(team) : channels.note_queued(team, whole.plan.groups);
  }
  if (work.operation.kind == ChannelKind::kReduceNorm && work.bytes != 0) {
    kernels::normalize(whole, prepared->usable, stream);
  }
}

}  // namespace anyshmem::detail
