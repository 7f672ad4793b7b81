#include "platform/gpu/courier.hpp"

#include <algorithm>
#include <anyshmem/core/spin.hpp>
#include <utility>

#include "platform/kernels.hpp"

namespace anyshmem::detail {
namespace {

/// A waiting thread looks every 3 us or so.
constexpr std::uint64_t kHeartbeatNs = 8'000;
/// Time for a waiting thread to serve a short batch, after which it has probably left.
constexpr std::uint64_t kWaiterServesNs = 30'000;
/// A kernel that has just served a batch, and has looked again since, is in an exchange.
constexpr std::uint64_t kWaiterStaysNs = 100'000;
/// After this a launch counts as blocked. What comes next is slow: a lone waiting thread, or a
/// kernel of the second context, which waits milliseconds for a turn and takes it from the program.
constexpr std::uint64_t kRescueNs = 500'000;
constexpr std::uint64_t kHealthCheckNs = 100'000'000;

}  // namespace

Courier::Queue::Queue(const vendor::Context& context, unsigned index, bool may_block,
                      Mailbox& mailbox, Vigil* vigil)
    : stream_(context), index_(index), mailbox_(mailbox), vigil_(vigil) {
  try_launch();  // Loads the kernel, which cannot be done behind one that waits.
  stream_.synchronize();
  if (may_block) thread_.emplace([this] { launch(); });
}

bool Courier::Queue::is_empty() const {
  return device::load_acquire(&mailbox_.started[index_]) == launches_;
}

bool Courier::Queue::try_launch() {
  if (is_launching() || !is_empty()) return false;
  ++launches_;
  thread_ ? thread_->request() : launch();
  return true;
}

void Courier::Queue::launch() {
  const vendor::Context::Scope scope(stream_.context());
  kernels::serve_mailbox(&mailbox_, vigil_, index_, launches_, stream_.get());
}

void Courier::Queue::check_health() {
  if (!is_launching()) stream_.check_health();
}

Courier::Courier(Contexts contexts, Mailbox& mailbox, Vigil* vigil)
    : mailbox_(mailbox), usual_(*contexts.usual, 0, contexts.usual_may_block, mailbox, vigil) {
  if (contexts.rescue != nullptr) rescue_.emplace(*contexts.rescue, 1, false, mailbox, vigil);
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

void Courier::deliver(std::span<Errand> errands, bool watched) {
  const std::scoped_lock lock(mutex_);
  exchange(errands, 0, errands.size() <= Mailbox::kShortBatch && (watched || heartbeat_moved()));
  for (std::size_t i = 0; i < errands.size(); ++i) {
    if (errands[i].fetches) errands[i].data[0] = mailbox_.errands[i].data[0];
  }
}

void Courier::deliver_copies(std::span<const Errand> copies) {
  const std::scoped_lock lock(mutex_);
  exchange(copies, Mailbox::kCopies, false);
}

void Courier::exchange(std::span<const Errand> errands, std::uint64_t kind, bool leave_to_waiter) {
  std::ranges::copy(errands, mailbox_.errands);
  const std::uint32_t batch = ++batches_;
  const std::uint64_t posted = kind | std::uint64_t{errands.size()} << 32 | batch;
  // A waiting thread would lose patience before the launching thread has woken.
  bool reserved = usual_.may_block() && (kind != 0 || errands.size() > Mailbox::kShortBatch);
  device::store_relaxed(&mailbox_.posted, posted | (reserved ? Mailbox::kReserved : 0));

  const std::uint64_t start = device::now_ns();
  std::uint64_t next_check = start + kHealthCheckNs;
  bool launched = false;
  bool rescued = false;
  const auto served = [&] {
    if (device::load_acquire(&mailbox_.done) == batch) return true;
    const std::uint64_t now = device::now_ns();
    if (!launched && (!leave_to_waiter || now > start + kWaiterServesNs)) {
      launched = usual_.try_launch();
    }
    if (usual_.is_launching()) std::this_thread::yield();  // That thread may need this core.
    if (now > start + kRescueNs && !usual_.is_empty()) {
      if (std::exchange(reserved, false)) device::store_relaxed(&mailbox_.posted, posted);
      if (rescue_ && !rescued) rescued = rescue_->try_launch();
    }
    if (now > next_check) {
      next_check = now + kHealthCheckNs;
      usual_.check_health();
      if (rescue_) rescue_->check_health();
    }
    return false;
  };
  spin({"an atomic or small write"}, served, [] { return Problem{Cause::kMailboxStalled}; });
  if (!launched) waiter_served_at_ = device::now_ns();
}

}  // namespace anyshmem::detail
