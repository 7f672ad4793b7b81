#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "backend/gpu/launch_thread.hpp"
#include "backend/gpu/stream.hpp"

namespace anyshmem::detail {

/// The host's end of the Mailbox. Thread-safe.
class MailboxClient {
 public:
  /// Where the kernel that serves a batch is launched.
  struct Contexts {
    const vendor::Context* usual = nullptr;
    bool usual_may_block = false;
    /// Optional. It takes over when the usual kernel is held up.
    const vendor::Context* rescue = nullptr;
  };

  MailboxClient(Contexts contexts, Mailbox& mailbox, DeviceWaitState* wait_state);

  /// Whether a waiting thread of some kernel is polling the mailbox right now.
  bool is_polled();

  /// Returns when the GPU has run the operations, with the old values in those that fetch.
  /// `polled` says that is_polled() has just returned true.
  void deliver(std::span<MailboxOp> entries, bool polled);
  /// The same for a batch that MailboxOp::copy() has made.
  void deliver_copies(std::span<const MailboxOp> copies);

 private:
  /// A stream that launches the kernel.
  class Queue {
   public:
    Queue(const vendor::Context& context, unsigned index, bool may_block, Mailbox& mailbox,
          DeviceWaitState* wait_state);

    /// Whether every kernel has begun. One that has not will find the next batch.
    [[nodiscard]] bool is_empty() const;
    [[nodiscard]] bool may_block() const { return thread_.has_value(); }
    /// Whether a launch is under way on another thread.
    [[nodiscard]] bool is_launching() const { return thread_ && !thread_->is_idle(); }
    /// Returns false if an earlier kernel is still on its way. A second behind it would be no help,
    /// and enough of them would block the launch.
    bool try_launch();
    void check_health();

   private:
    void launch();

    Stream stream_;
    unsigned index_;
    Mailbox& mailbox_;
    DeviceWaitState* wait_state_;
    std::uint32_t launches_ = 0;
    std::optional<LaunchThread> thread_;
  };

  bool heartbeat_moved();
  /// Posts a batch, and returns when it has been served. `mutex_` must be held.
  void exchange(std::span<const MailboxOp> entries, std::uint64_t kind, bool leave_to_waiter);

  Mailbox& mailbox_;
  Queue usual_;
  std::optional<Queue> rescue_;
  std::mutex mutex_;
  std::uint32_t batches_ = 0;
  std::atomic<std::uint32_t> heartbeat_{0};
  std::atomic<std::uint64_t> waiter_served_at_{0};
};

}  // namespace anyshmem::detail
