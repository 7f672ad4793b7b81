#pragma once

#include <atomic>
#include <mutex>

#include "platform/gpu/stream.hpp"

namespace anyshmem::detail {

/// The host's end of the Mailbox. Thread-safe.
class Courier {
 public:
  Courier(const vendor::Context& context, Mailbox& mailbox, Vigil* vigil);

  /// Whether a waiting thread of some kernel is looking at the mailbox right now.
  bool is_watched();

  /// Returns when the GPU has run the errands, with the old values in those that fetch.
  /// `watched` says that is_watched() has just returned true.
  void deliver(std::span<Errand> errands, bool watched);

 private:
  bool heartbeat_moved();
  void launch();

  Stream stream_;
  Mailbox& mailbox_;
  Vigil* vigil_;
  std::mutex mutex_;
  std::uint32_t batches_ = 0;
  std::uint32_t launches_ = 0;
  std::atomic<std::uint32_t> heartbeat_{0};
  std::atomic<std::uint64_t> waiter_served_at_{0};
};

}  // namespace anyshmem::detail
