#include "backend/gpu/mailbox_client.hpp"

#include <algorithm>
#include <anyshmem/detail/base/spin.hpp>
#include <utility>

#include "backend/service_kernels.hpp"

namespace anyshmem::detail {
namespace {

/// A waiting GPU thread polls the mailbox about every 3 us.
constexpr std::uint64_t kHeartbeatNs = 8'000;
/// A waiting thread that has not served a short batch within this has probably left its wait.
constexpr std::uint64_t kWaiterServesNs = 30'000;
/// A kernel that served a batch this recently, and has polled since, is taken to be still polling.
constexpr std::uint64_t kWaiterStaysNs = 100'000;
/// After this a launch counts as blocked. Both fallbacks are slow: a single waiting thread, or a
/// kernel of the second context, which waits milliseconds to take a time slice from the program.
constexpr std::uint64_t kRescueNs = 500'000;
constexpr std::uint64_t kHealthCheckNs = 100'000'000;

}  // namespace

MailboxClient::Queue::Queue(const vendor::Context& context, unsigned index, bool may_block,
                            Mailbox& mailbox, DeviceWaitState* wait_state)
    : stream_(context), index_(index), mailbox_(mailbox), wait_state_(wait_state) {
  try_launch();  // Loads the kernel, which cannot be done behind one that waits.
  stream_.synchronize();
  if (may_block) thread_.emplace([this] { launch(); });
}

bool MailboxClient::Queue::is_empty() const {
  return device::load_acquire(&mailbox_.started[index_]) == launches_;
}

bool MailboxClient::Queue::try_launch() {
  if (is_launching() || !is_empty()) return false;
  ++launches_;
  thread_ ? thread_->request() : launch();
  return true;
}

void MailboxClient::Queue::launch() {
  const vendor::Context::Scope scope(stream_.context());
  kernels::serve_mailbox(&mailbox_, wait_state_, index_, launches_, stream_.get());
}

void MailboxClient::Queue::check_health() {
  if (!is_launching()) stream_.check_health();
}

MailboxClient::MailboxClient(Contexts contexts, Mailbox& mailbox, DeviceWaitState* wait_state)
    : mailbox_(mailbox), usual_(*contexts.usual, 0, contexts.usual_may_block, mailbox, wait_state) {
  if (contexts.rescue != nullptr) rescue_.emplace(*contexts.rescue, 1, false, mailbox, wait_state);
}

bool MailboxClient::heartbeat_moved() {
  const std::uint32_t beat = device::load_relaxed(&mailbox_.heartbeat);
  return heartbeat_.exchange(beat) != beat;
}

bool MailboxClient::is_polled() {
  if (!heartbeat_moved()) return false;
  if (device::now_ns() < waiter_served_at_ + kWaiterStaysNs) return true;
  const std::uint32_t beat = heartbeat_;
  for (const std::uint64_t until = device::now_ns() + kHeartbeatNs; device::now_ns() < until;) {
    if (device::load_relaxed(&mailbox_.heartbeat) != beat) return true;
  }
  return false;
}

void MailboxClient::deliver(std::span<MailboxOp> entries, bool polled) {
  const std::scoped_lock lock(mutex_);
  exchange(entries, 0, entries.size() <= Mailbox::kShortBatch && (polled || heartbeat_moved()));
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].fetches) entries[i].data[0] = mailbox_.entries[i].data[0];
  }
}

void MailboxClient::deliver_copies(std::span<const MailboxOp> copies) {
  const std::scoped_lock lock(mutex_);
  exchange(copies, Mailbox::kCopies, false);
}

void MailboxClient::exchange(std::span<const MailboxOp> entries, std::uint64_t kind,
                             bool leave_to_waiter) {
  std::ranges::copy(entries, mailbox_.entries);
  const std::uint32_t batch = ++batches_;
  const std::uint64_t posted = kind | std::uint64_t{entries.size()} << 32 | batch;
  // A large batch is reserved, or a waiting thread would take it before the launch thread wakes.
  bool reserved = usual_.may_block() && (kind != 0 || entries.size() > Mailbox::kShortBatch);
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
  spin({"an atomic or small write"}, served, [] { return ErrorRecord{Cause::kMailboxStalled}; });
  if (!launched) waiter_served_at_ = device::now_ns();
}

}  // namespace anyshmem::detail
