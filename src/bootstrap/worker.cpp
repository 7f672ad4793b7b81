#include "bootstrap/worker.hpp"

#include <pthread.h>
#include <sys/eventfd.h>

#include <csignal>
#include <tuple>
#include <utility>

#include "support/error.hpp"

namespace anyshmem::detail {
namespace {

/// A new thread inherits the mask, so no signal finds it before it could block them itself.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace

Worker::Worker()
    : bell_(check_system(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot open an eventfd")),
      process_(::getpid()) {}

void Worker::start(std::function<void()> body) {
  const SignalsBlocked blocked;
  try {
    thread_ = std::make_unique<std::thread>([this, body = std::move(body)] {
      body();
      // A process may exit at any time, and to the thread sanitizer a thread that has ended but is
      // not yet joined is a leak.
      for (pollfd ringing = bell(); keep_going();) ::poll(&ringing, 1, -1);
    });
  } catch (const std::system_error& error) {
    throw Error("cannot start a thread: ", error.what());
  }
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
  if (::getpid() != process_ || thread_->get_id() == std::this_thread::get_id()) {
    std::ignore = thread_.release();
    return;
  }
  stopping_ = true;
  ring();
  thread_->join();
}

}  // namespace anyshmem::detail
