#define ANYSHMEM_DETAIL_COMPARE  // Collectives on a stream show a mismatch in every build.

#include "kernels/kernels.hpp"

#include <hip/hip_runtime.h>

#include <anyshmem/detail/typed/operations.hpp>

#include "backend/launch.hpp"
#include "kernels/last_group.hpp"
#include "kernels/permit_checks.hpp"

namespace anyshmem::detail::kernels {
namespace {

constexpr Shape kOneWave{1, 32};
constexpr Shape kOneEarlyGroup{1, kThreads, true};

ANYSHMEM_KERNEL put_kernel(Permit permit, void* dest, const void* source, std::size_t bytes,
                           Signal signal, int pe) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  const Call call{"a put on a stream"};
  if (signal.address != nullptr) {
    put_signal(Workgroup{}, call, dest, source, bytes, signal, pe, Completion::kBlocking);
  } else {
    detail::put(Workgroup{}, call, dest, source, bytes, pe, Completion::kBlocking);
  }
}

ANYSHMEM_KERNEL get_kernel(Permit permit, void* dest, const void* source, std::size_t bytes,
                           int pe) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::get(Workgroup{}, {"a get on a stream"}, dest, source, bytes, pe, Completion::kBlocking);
}

ANYSHMEM_KERNEL wait_kernel(Permit permit, const std::uint64_t* signal, int comparison,
                            std::uint64_t wanted) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  wait_until(Thread{}, {"signal_wait_until_on_stream"}, signal, comparison, wanted);
}

ANYSHMEM_KERNEL atomic_kernel(Permit permit, const void* symmetric, Atomic operation, void* result,
                              int pe) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  operation.fetches = true;  // The reply is what puts it before the stream's next work.
  const std::uint64_t old =
      detail::atomic(Thread{}, {"an atomic on a stream"}, symmetric, operation, pe);
  if (result == nullptr) return;
  operation.width == 4 ? store_plain(result, std::uint32_t(old)) : store_plain(result, old);
}

ANYSHMEM_KERNEL quiet_kernel(Permit permit, Context context) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::quiet(Thread{}, {"a quiet on a stream", context});
}

ANYSHMEM_KERNEL barrier_kernel(Permit permit, TeamHandle team) {
  if (!holds(permit)) return;
  [[maybe_unused]] const Uncounted counted_by_host;
  synchronize(Workgroup{}, {"a barrier on a stream"}, team, Collective::kBarrier);
  count_finished(permit);
}

ANYSHMEM_KERNEL copy_collective_kernel(Permit permit, TeamHandle team, CopyCollective arguments) {
  if (!holds(permit)) return;
  await_predecessor();
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::copy_collective(Workgroup{}, {"a collective on a stream"}, team, arguments);
  count_finished(permit);
}

template <class T>
ANYSHMEM_KERNEL reduce_kernel(Permit permit, TeamHandle team, Reduce<T> arguments) {
  if (!holds(permit)) return;
  await_predecessor();
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::reduce(Workgroup{}, {"a reduction on a stream"}, team, arguments);
  count_finished(permit);
}

ANYSHMEM_KERNEL sync_kernel(Permit permit, Team* team, Signature signature) {
  if (!holds(permit)) return;
  await_predecessor();
  {
    CollectiveGuard rounds(Workgroup{}, {"a collective on a stream"}, *team, signature);
    detail::sync_in_node(rounds);
  }
  count_finished(permit);
}

ANYSHMEM_KERNEL sync_nodes_kernel(Permit permit, Team* team, Signature signature, bool drains) {
  if (!holds(permit)) return;
  await_predecessor();
  {
    CollectiveGuard rounds(Workgroup{}, {"a collective on a stream"}, *team, signature);
    if (drains) drain(rounds.group, rounds.call);
    detail::sync(rounds);
  }
  count_finished(permit);
}

ANYSHMEM_KERNEL copy_kernel(Permit permit, void* to, const void* from, std::size_t bytes) {
  if (!holds(permit)) return;
  await_predecessor();
  detail::copy<Source::kPeer>(Grid{}, to, from, bytes);
}

ANYSHMEM_KERNEL pull_kernel(Permit permit, const Team* team, CopyCollective arguments) {
  if (revocation_of(permit) != Revoked::kNothing) return;
  detail::pull_all(Grid{}, {"a collective on a stream"}, *team, arguments);
}

template <class T>
ANYSHMEM_KERNEL slice_kernel(Permit permit, const Team* team, Reduce<T> arguments) {
  if (revocation_of(permit) != Revoked::kNothing) return;
  detail::reduce_own_slice(Grid{}, *team, arguments);
}

__device__ Participant this_work_group() {
  return {unsigned(device::group_rank()), unsigned(device::group_count())};
}

ANYSHMEM_KERNEL store_kernel(Permit permit, const Team* team, PhasePlan plan, Phase phase) {
  if (revocation_of(permit) != Revoked::kNothing) return;
  detail::store_phase(Workgroup{}, {"a collective on a stream"}, *team, plan, phase,
                      this_work_group());
}

/// Every work-group sends the same headers of the first round, and waits for the peers', so none
/// waits for another of its grid. The last to finish ends that round, and makes the second.
ANYSHMEM_KERNEL one_phase_kernel(Permit permit, Team* team, CopyCollective arguments) {
  if (!holds(permit)) return;
  await_predecessor();
  const Call call{"a collective on a stream"};
  const Rounds<Workgroup> first({}, call, *team, arguments.signature());
  first.send_headers<false>();  // The kernels before this one have released their stores.
  first.receive_headers<true>();
  Workgroup::sync();
  if (team->shares_gpu) {
    detail::pull_all(Grid{}, call, *team, arguments);
  } else {
    const PhasePlan plan = plan_of(*team, arguments);
    plan.for_each_phase([&](Phase phase) {
      detail::store_phase(Workgroup{}, call, *team, plan, phase, this_work_group());
    });
  }
  if (!finishes_last(team->groups_done, device::group_count())) return;
  {
    CollectiveGuard rounds(Workgroup{}, call, *team, arguments.signature());
    rounds.end();
    detail::sync_in_node(rounds);
  }
  count_finished(permit);
}

template <class T>
ANYSHMEM_KERNEL combine_kernel(Permit permit, const Team* team, Reduce<T> arguments, PhasePlan plan,
                               Phase phase, Scratch room) {
  if (revocation_of(permit) != Revoked::kNothing) return;
  detail::combine_phase(Workgroup{}, {"a reduction on a stream"}, *team, arguments, plan, phase,
                        this_work_group(), room);
}

}  // namespace

bool is_capturing(void* stream) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  check_hip(hipStreamIsCapturing(static_cast<hipStream_t>(stream), &status),
            "cannot use the stream");
  return status != hipStreamCaptureStatusNone;
}
void put(void* dest, const void* source, std::size_t bytes, Signal signal, int pe,
         const StreamCall& queue) {
  launch(put_kernel, kOneGroup, queue.stream, queue.permit, dest, source, bytes, signal, pe);
}
void get(void* dest, const void* source, std::size_t bytes, int pe, const StreamCall& queue) {
  launch(get_kernel, kOneGroup, queue.stream, queue.permit, dest, source, bytes, pe);
}
void wait(const std::uint64_t* signal, int comparison, std::uint64_t wanted,
          const StreamCall& queue) {
  launch(wait_kernel, {1, 1}, queue.stream, queue.permit, signal, comparison, wanted);
}
void atomic(const void* symmetric, Atomic operation, void* result, int pe,
            const StreamCall& queue) {
  launch(atomic_kernel, {1, 1}, queue.stream, queue.permit, symmetric, operation, result, pe);
}
void quiet(const StreamCall& queue) {
  launch(quiet_kernel, {1, 1}, queue.stream, queue.permit, Context::kDefault);
}
void barrier(TeamHandle team, const StreamCall& queue) {
  launch(barrier_kernel, kOneWave, queue.stream, queue.permit, team);
}
void copy_collective(TeamHandle team, CopyCollective args, const StreamCall& queue) {
  launch(copy_collective_kernel, kOneEarlyGroup, queue.stream, queue.permit, team, args);
}
template <class T>
void reduce(TeamHandle team, Reduce<T> reduce, const StreamCall& queue) {
  launch(reduce_kernel<T>, kOneEarlyGroup, queue.stream, queue.permit, team, reduce);
}
void copy_in_one_phase(Team* team, CopyCollective args, unsigned groups, const StreamCall& queue) {
  launch(one_phase_kernel, {groups, kThreads, true}, queue.stream, queue.permit, team, args);
}
void sync_in_node(Team* team, Signature signature, const StreamCall& queue) {
  launch(sync_kernel, {1, kOneWave.threads, true}, queue.stream, queue.permit, team, signature);
}
void sync_across_nodes(Team* team, Signature signature, bool drains, const StreamCall& queue) {
  launch(sync_nodes_kernel, {1, kOneWave.threads, true}, queue.stream, queue.permit, team,
         signature, drains);
}
void copy(void* to, const void* from, std::size_t bytes, unsigned groups, const StreamCall& queue) {
  // A multiprocessor moves only 50 GB/s, so a short copy takes many small work-groups. Only they
  // start early: a large grid would take the room of the peers that its predecessor waits for.
  constexpr unsigned kFewThreads = 64;
  constexpr std::size_t kBytesEach = std::size_t{kFewThreads} * kVectorsInFlight * sizeof(Vector);
  const Shape shape =
      bytes <= kWaitingGroups * kBytesEach
          ? Shape{unsigned((bytes + kBytesEach - 1) / kBytesEach), kFewThreads, true}
          : Shape{groups, kThreads};
  launch(copy_kernel, shape, queue.stream, queue.permit, to, from, bytes);
}
void copy_pageable(void* to, const void* from, std::size_t bytes, void* stream) {
  check_hip(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, static_cast<hipStream_t>(stream)),
            "cannot copy ", bytes, " bytes");
}
void pull_all(const Team* team, CopyCollective args, unsigned groups, const StreamCall& queue) {
  launch(pull_kernel, {groups, kThreads}, queue.stream, queue.permit, team, args);
}
template <class T>
void reduce_own_slice(const Team* team, Reduce<T> reduce, unsigned groups,
                      const StreamCall& queue) {
  launch(slice_kernel<T>, {groups, kThreads}, queue.stream, queue.permit, team, reduce);
}
void store_phase(const Team* team, const PhasePlan& plan, Phase phase, unsigned groups,
                 const StreamCall& queue) {
  launch(store_kernel, {groups, kThreads}, queue.stream, queue.permit, team, plan, phase);
}
template <class T>
void combine_phase(const Team* team, Reduce<T> reduce, const PhasePlan& plan, Phase phase,
                   Scratch room, unsigned groups, const StreamCall& queue) {
  launch(combine_kernel<T>, {groups, kThreads}, queue.stream, queue.permit, team, reduce, plan,
         phase, room);
}

#define ANYSHMEM_INSTANTIATE(T)                                                                   \
  template void reduce(TeamHandle, Reduce<T>, const StreamCall&);                                 \
  template void reduce_own_slice(const Team*, Reduce<T>, unsigned, const StreamCall&);            \
  template void combine_phase(const Team*, Reduce<T>, const PhasePlan&, Phase, Scratch, unsigned, \
                              const StreamCall&);
ANYSHMEM_STREAM_TYPES(ANYSHMEM_INSTANTIATE)

}  // namespace anyshmem::detail::kernels
