#include "bootstrap/poll_thread.hpp"

#include <sys/eventfd.h>

#include <utility>

#include "util/error.hpp"

namespace anyshmem::detail {

PollThread::PollThread()
    : wakeup_(check_system(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot open an eventfd")),
      process_(::getpid()) {}

void PollThread::start(std::function<void()> body) {
  thread_ = LibraryThread("anyshmem-peers", [this, body = std::move(body)] {
    body();
    // A process may exit at any time, and to the thread sanitizer a thread that has ended but is
    // not yet joined is a leak.
    for (pollfd watched = wakeup(); keep_going();) ::poll(&watched, 1, -1);
  });
}

bool PollThread::keep_going() {
  eventfd_t count = 0;
  ::eventfd_read(wakeup_.get(), &count);  // It fails only if no wake-up is pending.
  return !stopping_;
}

void PollThread::wake() const { ::eventfd_write(wakeup_.get(), 1); }

PollThread::~PollThread() {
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

}  // namespace anyshmem::detail
