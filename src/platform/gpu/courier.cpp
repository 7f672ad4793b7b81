#include "platform/gpu/courier.hpp"

#include <algorithm>
#include <anyshmem/core/spin.hpp>

#include "platform/kernels.hpp"

namespace anyshmem::detail {
namespace {

/// A waiting thread looks every 3 us or so.
constexpr std::uint64_t kHeartbeatNs = 8'000;
/// Time for a waiting thread to serve a short batch, after which it has probably left.
constexpr std::uint64_t kWaiterServesNs = 30'000;
/// A kernel that has just served a batch, and has looked again since, is in an exchange.
constexpr std::uint64_t kWaiterStaysNs = 100'000;
constexpr std::uint64_t kHealthCheckNs = 100'000'000;

}  // namespace

Courier::Courier(const vendor::Context& context, Mailbox& mailbox, Vigil* vigil)
    : stream_(context), mailbox_(mailbox), vigil_(vigil) {
  launch();  // Loads the kernel, which cannot be done behind one that waits.
  stream_.synchronize();
}

bool Courier::heartbeat_moved() {
  const std::uint32_t beat = device::load_relaxed(&mailbox_.heartbeat);
  return heartbeat_.exchange(beat) != beat;
}

bool Courier::is_watched() {
  if (!heartbeat_moved()) return false;
  if (device::now_ns() < waiter_served_at_ + kWaiterStaysNs) return true;
  const std::uint32_t beat = heartbeat_;
  for (const std::uint64_t until = device::now_ns() + kHeartbeatNs; device::now_ns() < until;) {
    if (device::load_relaxed(&mailbox_.heartbeat) != beat) return true;
  }
  return false;
}

void Courier::launch() {
  const vendor::Context::Scope scope(stream_.context());
  kernels::serve_mailbox(&mailbox_, vigil_, ++launches_, stream_.get());
}

void Courier::deliver(std::span<Errand> errands, bool watched) {
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(errands, mailbox_.errands);
  const std::uint32_t batch = ++batches_;
  device::store_relaxed(&mailbox_.posted, std::uint64_t{errands.size()} << 32 | batch);

  const bool leave_to_waiter =
      errands.size() <= Mailbox::kShortBatch && (watched || heartbeat_moved());
  const std::uint64_t start = device::now_ns();
  std::uint64_t next_check = start + kHealthCheckNs;
  bool launched = false;
  const auto served = [&] {
    if (device::load_acquire(&mailbox_.done) == batch) return true;
    const std::uint64_t now = device::now_ns();
    // A kernel that is still queued will find this batch. A second behind it would be no help, and
    // enough of them would block the launch.
    if (!launched && (!leave_to_waiter || now > start + kWaiterServesNs) &&
        device::load_acquire(&mailbox_.started) == launches_) {
      launch();
      launched = true;
    }
    if (now > next_check) {
      next_check = now + kHealthCheckNs;
      const vendor::Context::Scope scope(stream_.context());
      const hipError_t status = hipStreamQuery(stream_.get());
      if (status != hipErrorNotReady) check_hip(status, "the GPU has failed");
    }
    return false;
  };
  spin({"an atomic or small write"}, served, [] { return Problem{Cause::kMailboxStalled}; });
  if (!launched) waiter_served_at_ = device::now_ns();

  for (std::size_t i = 0; i < errands.size(); ++i) {
    if (errands[i].fetches) errands[i].data[0] = mailbox_.errands[i].data[0];
  }
}

}  // namespace anyshmem::detail
