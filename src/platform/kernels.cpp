#define ANYSHMEM_DETAIL_COMPARE  // Collectives on a stream show a mismatch in every build.

#include "platform/kernels.hpp"

#include <hip/hip_runtime.h>

#include <anyshmem/core/wait.hpp>

#include "platform/launch.hpp"

// A quarter of a multiprocessor's registers, so that these fit beside the program's kernels.
#define ANYSHMEM_KERNEL __global__ __launch_bounds__(kThreads, 4) void

namespace anyshmem::detail::kernels {
namespace {

constexpr Shape kOneGroup{1, kThreads};
constexpr Shape kOneWave{1, 32};

ANYSHMEM_KERNEL serve_kernel(Mailbox* mailbox, Vigil* vigil, unsigned queue, std::uint32_t number) {
  std::uint64_t posted = 0;
  if (Workgroup::rank() == 0) {
    device::store_relaxed(&mailbox->started[queue], number);
    posted = device::load_acquire(&mailbox->posted);
    if (!claim(*vigil, std::uint32_t(posted))) posted = 0;
  }
  posted = Workgroup::broadcast(posted);
  if (posted != 0) serve(Workgroup{}, *mailbox, posted, false);
}

ANYSHMEM_KERNEL put_kernel(void* dest, const void* source, std::size_t bytes, Signal signal,
                           int pe) {
  [[maybe_unused]] const Uncounted counted_by_host;
  const Call call{"a put on a stream"};
  if (signal.address != nullptr) {
    put_signal(Workgroup{}, call, dest, source, bytes, signal, pe, Completion::kBlocking);
  } else {
    detail::put(Workgroup{}, call, dest, source, bytes, pe, Completion::kBlocking);
  }
}

ANYSHMEM_KERNEL get_kernel(void* dest, const void* source, std::size_t bytes, int pe) {
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::get(Workgroup{}, {"a get on a stream"}, dest, source, bytes, pe, Completion::kBlocking);
}

ANYSHMEM_KERNEL wait_kernel(const std::uint64_t* signal, int comparison, std::uint64_t wanted) {
  [[maybe_unused]] const Uncounted counted_by_host;
  wait_until(Thread{}, {"signal_wait_until_on_stream"}, signal, comparison, wanted);
}

ANYSHMEM_KERNEL atomic_kernel(const void* symmetric, Atomic operation, void* result, int pe) {
  [[maybe_unused]] const Uncounted counted_by_host;
  operation.fetches = true;  // The reply is what puts it before the stream's next work.
  const std::uint64_t old =
      detail::atomic(Thread{}, {"an atomic on a stream"}, symmetric, operation, pe);
  if (result == nullptr) return;
  operation.width == 4 ? store_plain(result, std::uint32_t(old)) : store_plain(result, old);
}

ANYSHMEM_KERNEL quiet_kernel(Context context) {
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::quiet(Thread{}, {"a quiet on a stream", context});
}

ANYSHMEM_KERNEL barrier_kernel(TeamHandle team) {
  [[maybe_unused]] const Uncounted counted_by_host;
  synchronize(Workgroup{}, {"a barrier on a stream"}, team, Collective::kBarrier);
}

ANYSHMEM_KERNEL spread_kernel(TeamHandle team, Spread arguments) {
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::spread(Workgroup{}, {"a collective on a stream"}, team, arguments);
}

template <class T>
ANYSHMEM_KERNEL reduce_kernel(TeamHandle team, Reduce<T> arguments) {
  [[maybe_unused]] const Uncounted counted_by_host;
  detail::reduce(Workgroup{}, {"a reduction on a stream"}, team, arguments);
}

ANYSHMEM_KERNEL sync_kernel(Team* team, Signature signature) {
  await_predecessor();
  Turn rounds(Workgroup{}, {"a collective on a stream"}, *team, signature);
  detail::sync_in_node(rounds);
}

ANYSHMEM_KERNEL sync_nodes_kernel(Team* team, Signature signature, bool drains) {
  await_predecessor();
  Turn rounds(Workgroup{}, {"a collective on a stream"}, *team, signature);
  if (drains) drain(rounds.group, rounds.call);
  detail::sync(rounds);
}

ANYSHMEM_KERNEL copy_kernel(void* to, const void* from, std::size_t bytes) {
  detail::copy<Source::kPeer>(Grid{}, to, from, bytes);
}

ANYSHMEM_KERNEL pull_kernel(const Team* team, Spread arguments) {
  detail::pull_all(Grid{}, {"a collective on a stream"}, *team, arguments);
}

template <class T>
ANYSHMEM_KERNEL slice_kernel(const Team* team, Reduce<T> arguments) {
  detail::reduce_own_slice(Grid{}, *team, arguments);
}

__device__ Participant this_work_group() {
  return {unsigned(device::group_rank()), unsigned(device::group_count())};
}

ANYSHMEM_KERNEL store_kernel(const Team* team, PhasePlan plan, Phase phase) {
  detail::store_phase(Workgroup{}, {"a collective on a stream"}, *team, plan, phase,
                      this_work_group());
}

template <class T>
ANYSHMEM_KERNEL combine_kernel(const Team* team, Reduce<T> arguments, PhasePlan plan, Phase phase,
                               Scratch room) {
  detail::combine_phase(Workgroup{}, {"a reduction on a stream"}, *team, arguments, plan, phase,
                        this_work_group(), room);
}

ANYSHMEM_KERNEL clock_kernel(ClockProbe* probe) {
  const std::uint64_t deadline = device::now_ns() + ClockProbe::kPatienceNs;
  std::uint64_t answered = 0;
  ANYSHMEM_NO_UNROLL
  for (std::uint64_t& answer : probe->answers) {
    while (device::load_acquire(&probe->asked) <= answered) {
      if (device::now_ns() > deadline) return;
    }
    device::store_relaxed(&answer, device::now_ns());
    ++answered;
  }
}

}  // namespace

void answer_clock(ClockProbe* probe, void* stream) { launch(clock_kernel, {1, 1}, stream, probe); }
void serve_mailbox(Mailbox* mailbox, Vigil* vigil, unsigned queue, std::uint32_t number,
                   void* stream) {
  launch(serve_kernel, kOneGroup, stream, mailbox, vigil, queue, number);
}
void put(void* dest, const void* source, std::size_t bytes, Signal signal, int pe, void* stream) {
  launch(put_kernel, kOneGroup, stream, dest, source, bytes, signal, pe);
}
void get(void* dest, const void* source, std::size_t bytes, int pe, void* stream) {
  launch(get_kernel, kOneGroup, stream, dest, source, bytes, pe);
}
void wait(const std::uint64_t* signal, int comparison, std::uint64_t wanted, void* stream) {
  launch(wait_kernel, {1, 1}, stream, signal, comparison, wanted);
}
void atomic(const void* symmetric, Atomic operation, void* result, int pe, void* stream) {
  launch(atomic_kernel, {1, 1}, stream, symmetric, operation, result, pe);
}
void quiet(void* stream) { launch(quiet_kernel, {1, 1}, stream, Context::kDefault); }
void barrier(TeamHandle team, void* stream) { launch(barrier_kernel, kOneWave, stream, team); }
void spread(TeamHandle team, Spread spread, void* stream) {
  launch(spread_kernel, kOneGroup, stream, team, spread);
}
template <class T>
void reduce(TeamHandle team, Reduce<T> reduce, void* stream) {
  launch(reduce_kernel<T>, kOneGroup, stream, team, reduce);
}
void sync_in_node(Team* team, Signature signature, void* stream) {
  launch(sync_kernel, {1, kOneWave.threads, true}, stream, team, signature);
}
void sync_across_nodes(Team* team, Signature signature, bool drains, void* stream) {
  launch(sync_nodes_kernel, {1, kOneWave.threads, true}, stream, team, signature, drains);
}
void copy(void* to, const void* from, std::size_t bytes, unsigned groups, void* stream) {
  launch(copy_kernel, {groups, kThreads}, stream, to, from, bytes);
}
void copy_pageable(void* to, const void* from, std::size_t bytes, void* stream) {
  check_hip(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, static_cast<hipStream_t>(stream)),
            "cannot copy ", bytes, " bytes");
}
void pull_all(const Team* team, Spread spread, unsigned groups, void* stream) {
  launch(pull_kernel, {groups, kThreads}, stream, team, spread);
}
template <class T>
void reduce_own_slice(const Team* team, Reduce<T> reduce, unsigned groups, void* stream) {
  launch(slice_kernel<T>, {groups, kThreads}, stream, team, reduce);
}
void store_phase(const Team* team, const PhasePlan& plan, Phase phase, unsigned groups,
                 void* stream) {
  launch(store_kernel, {groups, kThreads}, stream, team, plan, phase);
}
template <class T>
void combine_phase(const Team* team, Reduce<T> reduce, const PhasePlan& plan, Phase phase,
                   Scratch room, unsigned groups, void* stream) {
  launch(combine_kernel<T>, {groups, kThreads}, stream, team, reduce, plan, phase, room);
}

#define ANYSHMEM_INSTANTIATE(T)                                                                   \
  template void reduce(TeamHandle, Reduce<T>, void*);                                             \
  template void reduce_own_slice(const Team*, Reduce<T>, unsigned, void*);                        \
  template void combine_phase(const Team*, Reduce<T>, const PhasePlan&, Phase, Scratch, unsigned, \
                              void*);
ANYSHMEM_STREAM_TYPES(ANYSHMEM_INSTANTIATE)

}  // namespace anyshmem::detail::kernels
