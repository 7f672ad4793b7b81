// The kernels by which the host reaches its GPU. Each function queues one on a hipStream_t, and
// throws if it cannot.
#pragma once

#include <anyshmem/abi/mailbox.hpp>
#include <anyshmem/abi/report.hpp>

namespace anyshmem::detail::kernels {

/// `number` counts from 1, and shows in `started[queue]` of the mailbox.
void serve_mailbox(Mailbox* mailbox, DeviceWaitState* wait_state, unsigned queue,
                   std::uint32_t number, void* stream);

inline constexpr unsigned kThreads = 256;

/// In pinned memory. Each time that `asked` rises, the kernel answers with its clock's reading.
struct ClockProbe {
  static constexpr std::uint64_t kTimeoutNs = 20'000'000'000;
  std::uint64_t asked;
  alignas(128) std::uint64_t answers[32];
};
void answer_clock(ClockProbe* probe, void* stream);

}  // namespace anyshmem::detail::kernels
