// Operations on a stream. Each is checked here and becomes a few kernels, whose state is all in
// device memory: that is what lets a graph replay them.
#include <bit>

#include "api/channel_calls.hpp"
#include "api/stream_entry.hpp"

namespace anyshmem::detail {
namespace {

/// Has `launch` queue a collective, and keeps the team's record for it.
template <class Launch>
void queue_collective(TeamHandle handle, const Team& team, const void* dest, const void* source,
                      void* stream, Launch launch) {
  if (handle <= TeamHandle::kLastPredefined) return launch(queue_on(stream, {dest, source}));
  StreamCall queue = queue_on(stream, {dest, source, device_record(team)});
  const bool captured = queue.permit.revoked != nullptr;
  if (!captured) queue.permit.finished = &device_record(team)->finished;
  launch(queue);
  captured ? runtime().teams().note_captured(handle) : runtime().teams().note_queued(handle);
}

/// How many work-groups should share a copy. 1 says that it is not worth more launches.
unsigned groups_for(std::size_t bytes, std::size_t most_for_one) {
  constexpr std::size_t kBytesAtOnce =
      std::size_t{kernels::kThreads} * kVectorsInFlight * sizeof(Vector);
  constexpr std::size_t kGroupsEach = 16;  // Several waves of them, so that the last is short.
  if (bytes <= most_for_one) return 1;
  return std::clamp<std::size_t>(runtime().platform().facts().multiprocessors * kGroupsEach, 1,
                                 (bytes + kBytesAtOnce - 1) / kBytesAtOnce);
}

/// Whether the local side of a transfer needs the GPU runtime's own copy. Throws if that cannot
/// help.
bool is_pageable(const void* local, std::size_t bytes, PeerAddress remote) {
  if (bytes == 0 || is_allocated(*state().job->allocations, address_of(local), bytes) ||
      runtime().platform().kernels_reach(local)) {
    return false;
  }
  if (remote.is_direct()) return true;
  throw Error(local,
              " is pageable host memory, which a stream cannot exchange with a PE behind the "
              "proxy; use hipHostMalloc");
}

/// Moves the data of a transfer that one work-group should not. Returns whether it has. A signal
/// after it would take a further launch.
bool copy_otherwise(Opcode opcode, void* local, PeerAddress remote, std::size_t bytes,
                    bool has_signal, const StreamCall& queue) {
  void* to = opcode == Opcode::kPut ? remote.direct() : local;
  const void* from = opcode == Opcode::kPut ? local : remote.direct();
  if (is_pageable(local, bytes, remote)) {
    kernels::copy_pageable(to, from, bytes, queue.stream);
    return true;
  }
  if (!remote.is_direct() || bytes <= (has_signal ? kOneGroupBytes : 0)) return false;
  kernels::copy(to, from, bytes, groups_for(bytes, 0), queue);
  return true;
}

/// The three steps of a large collective within one GPU's memory.
template <class Middle>
void between_syncs(const Team& team, Signature signature, const StreamCall& queue, Middle middle) {
  kernels::sync_in_node(device_record(team), signature, queue.not_last());
  middle(device_record(team));
  kernels::sync_in_node(device_record(team), signature, queue);
}

/// The steps of any other large one. `combine` launches the phases that do arithmetic.
template <class Combine>
void in_phases(const Team& team, Signature signature, const PhasePlan& plan, unsigned groups,
               const StreamCall& queue, Combine combine) {
  Team* record = device_record(team);
  bool stored = false;
  const auto sync = [&](const StreamCall& on) {
    team.n_nodes == 1 ? kernels::sync_in_node(record, signature, on)
                      : kernels::sync_across_nodes(record, signature, stored, on);
  };
  plan.for_each_phase([&](Phase phase) {
    sync(queue.not_last());
    stored = !combines(phase) && pieces_in(team, plan, phase) != 0;
    if (stored) kernels::store_phase(record, plan, phase, groups, queue);
    if (combines(phase)) combine(phase);
  });
  sync(queue);
}

/// The longest stretch of a reduction's `dest` that nobody needs while the members fetch their
/// operands. It gives a whole grid room to work, where the scratch space has it for a few groups.
Scratch unused_dest(const Team& team, const PhasePlan& plan) {
  Scratch longest{};
  if (!plan.has(Phase::kShare)) return longest;
  for (int first = 0, owner = 0; owner < team.size; ++owner) {
    const bool has_operands = plan.has(Phase::kCombineNode)
                                  ? delegate(team, team.node, owner) == team.rank
                                  : plan.dest == plan.source;
    if (has_operands || owner == team.rank) first = owner + 1;
    const std::size_t bytes = plan.slices.offset(owner + 1) - plan.slices.offset(first);
    if (bytes > longest.bytes) longest = {plan.dest + plan.slices.offset(first), bytes};
  }
  return longest;
}

template <class T>
void reduce_in_phases(const Team& team, const Reduce<T>& reduce, unsigned groups,
                      const StreamCall& queue) {
  const PhasePlan plan = plan_of(team, reduce, true);
  in_phases(team, reduce.signature(), plan, groups, queue, [&](Phase phase) {
    // Work-groups that wait for the proxy must leave the GPU room for what it may launch.
    const bool waits = phase == Phase::kCombineFetched;
    const unsigned most = waits ? runtime().platform().facts().multiprocessors : groups;
    kernels::combine_phase(device_record(team), reduce, plan, phase,
                           waits ? unused_dest(team, plan) : Scratch{}, std::min(groups, most),
                           queue);
  });
}

void launch_copy_collective(TeamHandle handle, const Team& team, const CopyCollective& args,
                            const StreamCall& queue) {
  const unsigned groups = groups_for(args.dest_bytes(team.size), kOneGroupCollectiveBytes);
  if (groups == 1 || combined_pieces(team, args) != 0) {
    return kernels::copy_collective(handle, args, queue);
  }
  const PhasePlan plan = plan_of(team, args);
  if (team.n_nodes == 1 && groups <= kWaitingGroups &&
      (team.shares_gpu || std::has_single_bit(plan.phases))) {
    return kernels::copy_in_one_phase(device_record(team), args, groups, queue);
  }
  if (!team.shares_gpu) {
    return in_phases(team, args.signature(), plan, groups, queue, [](Phase /*none*/) {});
  }
  between_syncs(team, args.signature(), queue,
                [&](const Team* record) { kernels::pull_all(record, args, groups, queue); });
}

template <class T>
void launch_reduce(TeamHandle handle, const Team& team, const Reduce<T>& reduce,
                   const StreamCall& queue) {
  const unsigned groups = groups_for(reduce.source_bytes(team.size), kOneGroupCollectiveBytes);
  if (groups == 1 || halving_block(team, reduce) != 0) {
    return kernels::reduce(handle, reduce, queue);
  }
  if (team.shares_gpu) {
    between_syncs(team, reduce.signature(), queue, [&](const Team* record) {
      kernels::reduce_own_slice(record, reduce, groups, queue);
    });
  } else {
    reduce_in_phases(team, reduce, groups, queue);
  }
  if (reduce.scatters() && scatter_result(team, reduce) != reduce.dest) {
    kernels::copy(reduce.dest, scatter_result(team, reduce), reduce.bytes(), groups, queue);
  }
}

template <class T>
void queue_reduce(Call call, TeamHandle handle, const Team& team, const Reduce<T>& reduce,
                  void* stream) {
  check_reduce(call, team, reduce);
  const TraceScope traced(HostThread{}, call, Activity::kReduction, reduce.source_bytes(team.size));
  queue_collective(handle, team, reduce.dest, reduce.source, stream,
                   [&](const StreamCall& queue) { launch_reduce(handle, team, reduce, queue); });
}

}  // namespace

void host::put_on_stream(Call call, void* dest, const void* source, std::size_t bytes,
                         const Signal* signal, int pe, void* stream) {
  on_stream(call, [&] {
    const PeerAddress to = locate(HostThread{}, call, dest, bytes, pe);
    check_buffer(call, source, bytes);
    if (signal != nullptr) locate_signal(HostThread{}, call, *signal, pe);
    const TraceScope traced(HostThread{}, call,
                            signal != nullptr ? Activity::kPutSignal : Activity::kPut, bytes,
                            to.pe);
    const StreamCall queue =
        queue_on(stream, {dest, source, signal != nullptr ? signal->address : nullptr});
    if (copy_otherwise(Opcode::kPut, const_cast<void*>(source), to, bytes, signal != nullptr,
                       queue)) {
      bytes = 0;
    }
    if (bytes != 0 || signal != nullptr) {
      kernels::put(dest, source, bytes, signal != nullptr ? *signal : Signal{}, pe, queue);
    }
  });
}

void host::get_on_stream(Call call, void* dest, const void* source, std::size_t bytes, int pe,
                         void* stream) {
  on_stream(call, [&] {
    const PeerAddress from = locate(HostThread{}, call, source, bytes, pe);
    check_buffer(call, dest, bytes);
    const TraceScope traced(HostThread{}, call, Activity::kGet, bytes, from.pe);
    const StreamCall queue = queue_on(stream, {dest, source});
    if (bytes != 0 && !copy_otherwise(Opcode::kGet, dest, from, bytes, false, queue)) {
      kernels::get(dest, source, bytes, pe, queue);
    }
  });
}

void host::wait_on_stream(Call call, const std::uint64_t* signal, int comparison,
                          std::uint64_t wanted, void* stream) {
  on_stream(call, [&] {
    check_wait(HostThread{}, call, signal, 1, comparison);
    const TraceScope traced(HostThread{}, call, Activity::kWait, sizeof *signal);
    kernels::wait(signal, comparison, wanted, queue_on(stream, {signal}));
  });
}

void host::atomic_on_stream(Call call, const void* symmetric, const Atomic& operation, void* result,
                            int pe, void* stream) {
  on_stream(call, [&] {
    check_word(call, symmetric, operation.width);
    check_word(call, result, operation.width);
    const PeerAddress at = locate(HostThread{}, call, symmetric, operation.width, pe);
    const TraceScope traced(HostThread{}, call, Activity::kAtomic, operation.width, at.pe);
    kernels::atomic(symmetric, operation, result, pe, queue_on(stream, {symmetric, result}));
  });
}

void host::quiet_on_stream(Call call, void* stream) {
  on_stream(call, [&] {
    const TraceScope traced(HostThread{}, call, Activity::kQuiet);
    AccessPool::finish_copies();
    kernels::quiet(queue_on(stream, {}));
  });
}

int host::barrier_on_stream(Call call, TeamHandle team, void* stream) {
  return on_stream(call, [&] {
    const Team& record = *require_team(HostThread{}, call, team);
    const TraceScope traced(HostThread{}, call, Activity::kBarrier);
    AccessPool::finish_copies();
    queue_collective(team, record, nullptr, nullptr, stream, [&](const StreamCall& queue) {
      if (!state().all_direct) return kernels::barrier(team, queue);
      kernels::sync_in_node(device_record(record), {Collective::kBarrier}, queue);
    });
  });
}

int host::sync_on_stream(Call call, TeamHandle team, void* stream) {
  return on_stream(call, [&] {
    const Team& record = *require_team(HostThread{}, call, team);
    const TraceScope traced(HostThread{}, call, Activity::kBarrier);
    queue_collective(team, record, nullptr, nullptr, stream, [&](const StreamCall& queue) {
      kernels::sync_across_nodes(device_record(record), {Collective::kSync}, false, queue);
    });
  });
}

int host::copy_collective_on_stream(Call call, TeamHandle handle, CopyCollective args,
                                    void* stream) {
  return on_stream(call, [&] {
    Team& team = *require_team(HostThread{}, call, handle);
    const ChannelKind kind = args.is_broadcast()                  ? ChannelKind::kBroadcast
                             : args.kind == Collective::kFcollect ? ChannelKind::kFcollect
                                                                  : ChannelKind::kAlltoall;
    const ChannelWork work{{.kind = kind, .type = kElementType<std::uint8_t>, .root = args.root},
                           static_cast<std::byte*>(args.dest),
                           static_cast<const std::byte*>(args.source),
                           args.bytes};
    if (takes_channels(team, work)) return queue_on_channels(call, team, work, stream);
    check_copy_collective(call, team, args);
    const TraceScope traced(HostThread{}, call, Activity::kCollective,
                            args.source_bytes(team.size));
    queue_collective(handle, team, args.dest, args.source, stream, [&](const StreamCall& queue) {
      launch_copy_collective(handle, team, args, queue);
    });
  });
}

template <class T>
int host::reduce_on_stream(Call call, TeamHandle handle, Reduce<T> reduce, void* stream) {
  return on_stream(call, [&] {
    Team& team = *require_team(HostThread{}, call, handle);
    const ChannelWork work{{reduce.scatters() ? ChannelKind::kReduceScatter : ChannelKind::kReduce,
                            kElementType<T>, reduce.op},
                           reinterpret_cast<std::byte*>(reduce.dest),
                           reinterpret_cast<const std::byte*>(reduce.source),
                           reduce.bytes()};
    // Only channels have kernels for unsigned types and for bytes.
    if constexpr (!std::is_unsigned_v<T> && sizeof(T) > 1) {
      if (!takes_channels(team, work)) return queue_reduce(call, handle, team, reduce, stream);
    }
    queue_on_channels(call, team, work, stream);
  });
}

#define ANYSHMEM_INSTANTIATE(T) \
  template int host::reduce_on_stream(Call, TeamHandle, Reduce<T>, void*);
ANYSHMEM_STREAM_TYPES(ANYSHMEM_INSTANTIATE)
// clang-format off
ANYSHMEM_INSTANTIATE(std::int8_t) ANYSHMEM_INSTANTIATE(std::uint8_t) ANYSHMEM_INSTANTIATE(std::uint16_t)
ANYSHMEM_INSTANTIATE(std::uint32_t) ANYSHMEM_INSTANTIATE(std::uint64_t)
// clang-format on

}  // namespace anyshmem::detail
