#pragma once

#include <poll.h>
#include <sys/types.h>

#include <atomic>
#include <functional>

#include "util/descriptor.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {

/// Owns a thread that waits in poll(), and the eventfd that wakes it.
class PollThread {
 public:
  PollThread();
  ~PollThread();
  PollThread(const PollThread&) = delete;
  PollThread& operator=(const PollThread&) = delete;

  /// `body` polls `wakeup()` with its other descriptors, and asks `keep_going()` when that is
  /// ready.
  void start(std::function<void()> body);
  [[nodiscard]] pollfd wakeup() const { return {wakeup_.get(), POLLIN, 0}; }
  bool keep_going();

  void wake() const;

 private:
  Descriptor wakeup_;
  std::atomic<bool> stopping_ = false;
  pid_t process_;
  LibraryThread thread_;
};

}  // namespace anyshmem::detail
