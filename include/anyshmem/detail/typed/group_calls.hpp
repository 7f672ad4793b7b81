// Calls that are a step or two above ops/: a bare signal, ordering by a whole group, and a kernel's
// request to end the job.
#pragma once

#include <anyshmem/detail/typed/values.hpp>

namespace anyshmem::detail {

/// Unlike a put's signal, it is not ordered behind anything.
ANYSHMEM_INLINE void update_signal(Call call, Signal signal, int pe) {
  if (signal.op == Signal::kSet) {
    atomic_on<std::uint64_t, AtomicOp::kSet, void>(call, signal.address, pe, signal.value);
  } else if (!kChecked || signal.op == Signal::kAdd) {
    atomic_on<std::uint64_t, AtomicOp::kAdd, void>(call, signal.address, pe, signal.value);
  } else if constexpr (kChecked) {  // A put of nothing reports the operation.
    put_signal(Caller{}, call, nullptr, nullptr, 0, signal, pe, Completion::kBlocking);
  }
}

/// Has one thread `act` for all of a group. A fence is cumulative, so it covers the others' stores.
template <class G, class Act>
ANYSHMEM_INLINE void for_group(G group, Call call, Act act) {
  if constexpr (std::is_same_v<G, Caller>) {
    act();
  } else {
    if (!enter(group, call)) return;
    if (group.rank() == 0) act();
    group.sync();
  }
}

/// A kFence or a kQuiet of a group, for one PE or, with null, for all.
template <class G>
ANYSHMEM_INLINE void order_group(G group, Call call, Opcode opcode, const int* pe) {
  for_group(group, call, [&] {
    if (pe != nullptr) return order_pes(Caller{}, call, opcode, pe, 1);
    opcode == Opcode::kQuiet ? quiet(Caller{}, call) : fence(Caller{}, call);
  });
}

/// Waits until the sources of earlier puts may be reused. Only the proxy reads a GPU's
/// after its call.
template <class G>
ANYSHMEM_INLINE void release_sources(G group, Call call) {
  for_group(group, call, [&] {
    if (!device::kIsGpu || !state().all_direct) quiet(Caller{}, call);
  });
}

/// A GPU's thread asks the host, and stays until the job is being stopped, so that no work that
/// waits for its kernel goes on.
template <class G>
ANYSHMEM_INLINE void exit_job(G /*caller*/, Call call, int status) {
  if constexpr (std::is_same_v<G, Library>) {
    host::global_exit(status);
  } else {
    if (job_of(call) != nullptr) {
      report_in_job(*job_of(call), call.name, {Cause::kGlobalExit, std::uint64_t(status)});
      spin(
          call, [] { return false; }, [] { return ErrorRecord{Cause::kMailboxStalled}; });
    }
    device::exit_thread();
  }
}

}  // namespace anyshmem::detail
