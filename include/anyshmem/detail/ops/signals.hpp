// Puts that are followed by a signal.
#pragma once

#include <anyshmem/detail/path/choice.hpp>

namespace anyshmem::detail {

/// Checks a signal, and finds it in the PE.
template <class G>
ANYSHMEM_INLINE PeerAddress locate_signal(G group, Call call, const Signal& signal, int pe) {
  const bool valid = require(call, signal.op == Signal::kSet || signal.op == Signal::kAdd,
                             {Cause::kBadSignalOp, std::uint64_t(std::int64_t{signal.op})}) &&
                     check_word(call, signal.address, 8);
  return valid ? locate(group, call, signal.address, 8, pe) : PeerAddress::none();
}

template <class G>
ANYSHMEM_INLINE void put_signal(G group, Call call, void* dest, const void* source,
                                std::size_t bytes, Signal signal, int pe, Completion completion) {
  if (!enter(group, call, address_of(dest), buffer_of(group, source), bytes,
             address_of(signal.address), signal.value, signal.op, pe)) {
    return;
  }
  const PeerAddress to = locate_data(group, call, dest, bytes, pe);
  if (!to.valid() || !check_buffer(call, source, bytes)) return;
  const PeerAddress flag = locate_signal(group, call, signal, pe);
  if (!flag.valid()) return;
  const TraceScope traced(group, call, Activity::kPutSignal, bytes, to.pe);
  // The signal must not overtake a copy that is only queued.
  move_to(group, call, to, source, bytes,
          completion == Completion::kAtOwnQuiet ? Completion::kAtQuiet : completion);
  group.sync();
  if (group.rank() == 0) raise_signal(group, call, flag, signal);
  group.sync();
}

}  // namespace anyshmem::detail
