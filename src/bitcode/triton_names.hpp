// What anyshmem.triton calls. Triton has every thread of a program execute a scalar call, and takes
// its result to be the same in all. So the work-group makes each call together, and it acts once.
//
// Addresses come as integers, since Triton's pointers are of another address space. Triton has no
// call without a result, so some of these return 0.
#pragma once

namespace anyshmem::bitcode {

using detail::Call;
using detail::pointer_to;
using detail::Thread;
using detail::Workgroup;
using Address = std::uint64_t;

#define ANYSHMEM_HELPER static ANYSHMEM_DEVICE inline __attribute__((always_inline))

/// Runs `action` in one thread, after all that the group did before and ahead of all that follows.
template <class Action>
ANYSHMEM_HELPER int once(Action action) {
  Workgroup::sync();
  if (Workgroup::rank() == 0) action();
  Workgroup::sync();
  return 0;
}

/// A PE out of range would pick a wild offset, and the check costs one comparison.
ANYSHMEM_HELPER bool is_pe(Call call, int pe) {
  const detail::State& state = detail::state();
  if (__builtin_expect(unsigned(pe) < unsigned(state.n_pes), 1)) return true;
  if (Workgroup::rank() == 0) {
    detail::report_in_job(
        *state.job, call.name,
        {detail::Cause::kBadPe, std::uint64_t(std::int64_t{pe}), std::uint64_t(state.n_pes)});
  }
  return false;
}

ANYSHMEM_HELPER detail::Completion completion_of(int blocks) {
  return blocks != 0 ? detail::Completion::kBlocking : detail::Completion::kAtQuiet;
}

template <class T>
ANYSHMEM_HELPER int wait_until(Call call, Address variable, int comparison, std::uint64_t bits) {
  return once([&] {
    detail::wait_until(Thread{}, call, pointer_to<const T>(variable), comparison,
                       detail::bit_cast<T>(detail::Bits<T>(bits)));
  });
}

// NOLINTBEGIN(misc-definitions-in-headers): this is a part of library.hip.
extern "C" {

ANYSHMEM_INLINE int anyshmem_triton_my_pe() { return detail::state().my_pe; }
ANYSHMEM_INLINE int anyshmem_triton_n_pes() { return detail::state().n_pes; }

ANYSHMEM_INLINE Address anyshmem_triton_peer(Address symmetric, int pe) {
  const Call call{"triton.peer"};
  if (!is_pe(call, pe)) return 0;
  return detail::address_of(detail::peer_pointer(Thread{}, call, pointer_to(symmetric), pe));
}

ANYSHMEM_INLINE int anyshmem_triton_put(Address dest, Address source, std::size_t bytes, int pe,
                                        int blocks) {
  const Call call{"triton.put"};
  if (!is_pe(call, pe)) return 0;
  detail::put(Workgroup{}, call, pointer_to(dest), pointer_to(source), bytes, pe,
              completion_of(blocks));
  return 0;
}

ANYSHMEM_INLINE int anyshmem_triton_get(Address dest, Address source, std::size_t bytes, int pe,
                                        int blocks) {
  const Call call{"triton.get"};
  if (!is_pe(call, pe)) return 0;
  detail::get(Workgroup{}, call, pointer_to(dest), pointer_to(source), bytes, pe,
              completion_of(blocks));
  return 0;
}

ANYSHMEM_INLINE int anyshmem_triton_put_signal(Address dest, Address source, std::size_t bytes,
                                               Address signal, std::uint64_t value, int op, int pe,
                                               int blocks) {
  const Call call{"triton.put_signal"};
  if (!is_pe(call, pe)) return 0;
  detail::put_signal(Workgroup{}, call, pointer_to(dest), pointer_to(source), bytes,
                     {pointer_to<std::uint64_t>(signal), value, op}, pe, completion_of(blocks));
  return 0;
}

ANYSHMEM_INLINE int anyshmem_triton_signal(Address signal, std::uint64_t value, int op, int pe) {
  const Call call{"triton.signal"};
  if (!is_pe(call, pe)) return 0;
  return once([&] {
    const detail::Signal update{pointer_to<std::uint64_t>(signal), value, op};
    const detail::PeerAddress at = detail::locate_signal(Thread{}, call, update, pe);
    if (at.valid()) detail::raise_signal(Thread{}, call, at, update);
  });
}

/// `op` is an AtomicOp. Unless it `fetches`, the result is 0.
ANYSHMEM_INLINE std::uint64_t anyshmem_triton_atomic(int op, int bytes, int fetches, Address target,
                                                     std::uint64_t operand, std::uint64_t expected,
                                                     int pe) {
  const Call call{"triton.atomic"};
  if (!is_pe(call, pe)) return 0;
  const detail::Atomic operation{detail::AtomicOp(op), std::uint8_t(bytes), fetches != 0, operand,
                                 expected};
  std::uint64_t old = 0;
  once([&] { old = detail::atomic(Thread{}, call, pointer_to(target), operation, pe); });
  return fetches != 0 ? Workgroup::broadcast(old) : 0;
}

ANYSHMEM_INLINE std::uint64_t anyshmem_triton_signal_fetch(Address signal) {
  return detail::signal_fetch(Workgroup{}, {"triton.signal_fetch"},
                              pointer_to<std::uint64_t>(signal));
}

// clang-format off
#define ANYSHMEM_TRITON_WAIT(prefix, type, n) \
  ANYSHMEM_INLINE int prefix##n(Address variable, int comparison, std::uint64_t bits) { \
    return wait_until<type>({"triton.wait_until"}, variable, comparison, bits); \
  }
ANYSHMEM_SIZED_SIGNED(ANYSHMEM_TRITON_WAIT, anyshmem_triton_wait_until)
ANYSHMEM_SIZED_UNSIGNED(ANYSHMEM_TRITON_WAIT, anyshmem_triton_wait_until)
ANYSHMEM_SIZED_NARROW(ANYSHMEM_TRITON_WAIT, anyshmem_triton_wait_until)
ANYSHMEM_REAL(ANYSHMEM_TRITON_WAIT, anyshmem_triton_wait_until)
// clang-format on

ANYSHMEM_INLINE int anyshmem_triton_fence() {
  return once([] { detail::fence(Thread{}, {"triton.fence"}); });
}

ANYSHMEM_INLINE int anyshmem_triton_quiet() {
  return once([] { detail::quiet(Thread{}, {"triton.quiet"}); });
}

ANYSHMEM_INLINE int anyshmem_triton_barrier() {
  detail::synchronize(Workgroup{}, {"triton.barrier"}, detail::TeamHandle::kWorld,
                      detail::Collective::kBarrier);
  return 0;
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)

}  // namespace anyshmem::bitcode
