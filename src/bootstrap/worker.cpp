#include "bootstrap/worker.hpp"

#include <sys/eventfd.h>

#include <utility>

#include "util/error.hpp"

namespace anyshmem::detail {

Worker::Worker()
    : bell_(check_system(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot open an eventfd")),
      process_(::getpid()) {}

void Worker::start(std::function<void()> body) {
  thread_ = LibraryThread("anyshmem-peers", [this, body = std::move(body)] {
    body();
    // A process may exit at any time, and to the thread sanitizer a thread that has ended but is
    // not yet joined is a leak.
    for (pollfd ringing = bell(); keep_going();) ::poll(&ringing, 1, -1);
  });
}

bool Worker::keep_going() {
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);  // Fails only if nobody rang.
  return !stopping_;
}

void Worker::ring() const { ::eventfd_write(bell_.get(), 1); }

Worker::~Worker() {
  if (!thread_) return;
  // Static destructors get here too: in a forked child, which has no such thread, and on the
  // thread itself if it called exit(). Neither can join.
  if (::getpid() != process_ || thread_.is_current()) {
    thread_.forget();
    return;
  }
  stopping_ = true;
  ring();
  thread_.join();
}

}  // namespace anyshmem::detail
