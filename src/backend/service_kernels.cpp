#include "backend/service_kernels.hpp"
#include <anyshmem/detail/base/mailbox.hpp>
#include "backend/launch.hpp"

namespace anyshmem::detail::kernels {

namespace {

ANYSHMEM_KERNEL serve_kernel(Mailbox* mailbox, DeviceWaitState* wait_state, unsigned queue,
                             std::uint32_t number) {
  std::uint64_t posted = 0;
  if (Workgroup::rank() == 0) {
    device::store_relaxed(&mailbox->started[queue], number);
    posted = device::load_acquire(&mailbox->posted);
    if (!claim(*wait_state, std::uint32_t(posted))) posted = 0;
  }
  posted = Workgroup::broadcast(posted);
  if (posted != 0) serve(Workgroup{}, *mailbox, posted, false);
}

ANYSHMEM_KERNEL clock_kernel(ClockProbe* probe) {
  const std::uint64_t deadline = device::now_ns() + ClockProbe::kTimeoutNs;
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
void serve_mailbox(Mailbox* mailbox, DeviceWaitState* wait_state, unsigned queue,
                   std::uint32_t number, void* stream) {
  launch(serve_kernel, kOneGroup, stream, mailbox, wait_state, queue, number);
}

}  // namespace anyshmem::detail::kernels
