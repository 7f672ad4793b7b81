#pragma once

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/types.h>

#include <atomic>
#include <functional>
#include <utility>

#include "util/descriptor.hpp"
#include "util/error.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {

/// Owns a thread that waits in poll(), and the eventfd that wakes it.
class PollThread {
 public:
  PollThread()
      : wakeup_(check_system(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot open an eventfd")),
        process_(::getpid()) {}

  ~PollThread() {
    if (!thread_) return;
    // Static destructors get here too: in a forked child, which has no such thread, and on the
    // thread itself if it called exit(). Neither can join.
    if (::getpid() != process_ || thread_.is_current()) {
      thread_.forget();
      return;
    }
    stopping_ = true;
    wake();
    thread_.join();
  }

  PollThread(const PollThread&) = delete;
  PollThread& operator=(const PollThread&) = delete;

  /// `body` polls `wakeup()` with its other descriptors, and asks `keep_going()` when that is
  /// ready.
  void start(std::function<void()> body) {
    thread_ = LibraryThread("anyshmem-peers", [this, body = std::move(body)] {
      body();
      // A process may exit at any time, and to the thread sanitizer a thread that has ended but is
      // not yet joined is a leak.
      for (pollfd watched = wakeup(); keep_going();) ::poll(&watched, 1, -1);
    });
  }

  [[nodiscard]] pollfd wakeup() const { return {wakeup_.get(), POLLIN, 0}; }
  bool keep_going() {
    eventfd_t count = 0;
    ::eventfd_read(wakeup_.get(), &count);  // It fails only if no wake-up is pending.
    return !stopping_;
  }

  void wake() const { ::eventfd_write(wakeup_.get(), 1); }

 private:
  Descriptor wakeup_;
  std::atomic<bool> stopping_ = false;
  pid_t process_;
  LibraryThread thread_;
};

}  // namespace anyshmem::detail
