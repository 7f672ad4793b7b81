// How the library starts a thread in a process that belongs to the program.
#pragma once

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "util/error.hpp"

namespace anyshmem::detail {

/// While it lives, the calling thread takes no signals but those of its own faults. A thread that
/// it starts inherits that, and so takes none from its first instruction on.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    ::sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
      ::sigdelset(&blocked, fault);
    }
    ::pthread_sigmask(SIG_SETMASK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  [[nodiscard]] const sigset_t& before() const { return before_; }

 private:
  sigset_t before_{};
};

/// The C library takes this much of each thread's stack for thread-local variables. On the cpu
/// device, every `__shared__` array of the program is one.
inline std::size_t thread_local_bytes() {
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* sum) {
    for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (header.p_type != PT_TLS) continue;
      *static_cast<std::size_t*>(sum) += header.p_memsz + header.p_align;
    }
    return 0;
  };
  // Counted once, since the variables of a library that is loaded later lie elsewhere.
  static const std::size_t bytes = [&] {
    std::size_t sum = 0;
    ::dl_iterate_phdr(add, &sum);
    return sum;
  }();
  return bytes;
}

/// The attributes of a new thread: the process's defaults, but with a stack that fits.
class ThreadAttributes {
 public:
  ThreadAttributes() {
    check(::pthread_getattr_default_np(&attributes_));
    ::pthread_attr_getstacksize(&attributes_, &default_stack_);
    check(::pthread_attr_setstacksize(
        &attributes_, std::clamp(default_stack_, kLeastStack, kMostStack) + thread_local_bytes()));
  }
  ThreadAttributes(const ThreadAttributes&) = delete;
  ThreadAttributes& operator=(const ThreadAttributes&) = delete;
  ~ThreadAttributes() { ::pthread_attr_destroy(&attributes_); }

  [[nodiscard]] const pthread_attr_t* get() const { return &attributes_; }

  [[nodiscard]] bool can_map_stack() const {
    std::size_t bytes = 0;
    ::pthread_attr_getstacksize(&attributes_, &bytes);
    void* stack =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return stack != MAP_FAILED && ::munmap(stack, bytes) == 0;
  }

  /// Applies this stack size to threads that other code starts, unless the default is large enough.
  void make_default() const {
    if (default_stack_ >= thread_local_bytes() + kLeastStack / 8) return;
    check(::pthread_setattr_default_np(&attributes_));
  }

 private:
  /// The default follows `ulimit -s`, which is often set for the main thread's sake alone.
  static constexpr std::size_t kLeastStack = std::size_t{8} << 20;
  static constexpr std::size_t kMostStack = std::size_t{64} << 20;

  static void check(int error) {
    if (error != 0) throw Error("cannot size the stack of a thread: ", describe_errno(error));
  }

  pthread_attr_t attributes_{};
  std::size_t default_stack_ = 0;
};

/// A thread of the library's. It takes none of the program's signals, and its stack fits. The
/// destructor waits for its end.
class LibraryThread {
 public:
  LibraryThread() = default;
  /// `name` is a literal of at most 15 characters. A failure names the ulimits behind it.
  LibraryThread(const char* name, std::function<void()> body) {
    auto start = std::make_unique<Start>(Start{name, std::move(body)});
    const ThreadAttributes attributes;
    const SignalsBlocked blocked;
    pthread_t thread{};
    if (const int error = ::pthread_create(&thread, attributes.get(), run, start.get())) {
      // A stack that cannot be mapped gives the same error as one thread too many.
      throw Error("cannot start a thread: ",
                  describe_errno(attributes.can_map_stack() ? error : ENOMEM));
    }
    static_cast<void>(start.release());
    thread_ = thread;
  }
  LibraryThread(LibraryThread&& other) noexcept : thread_(std::exchange(other.thread_, {})) {}
  LibraryThread& operator=(LibraryThread other) noexcept {
    std::swap(thread_, other.thread_);
    return *this;
  }
  ~LibraryThread() { join(); }

  /// Whether it has been started, and neither joined nor detached.
  explicit operator bool() const { return thread_.has_value(); }
  [[nodiscard]] bool is_current() const { return thread_ == ::pthread_self(); }

  /// Does nothing if there is no thread.
  void join() {
    if (const auto thread = std::exchange(thread_, {})) ::pthread_join(*thread, nullptr);
  }
  void detach() {
    if (const auto thread = std::exchange(thread_, {})) ::pthread_detach(*thread);
  }
  /// The child of a fork calls this, since it has the object but not the thread.
  void forget() { thread_.reset(); }

 private:
  struct Start {
    const char* name;
    std::function<void()> body;
  };

  static void* run(void* argument) {
    const std::unique_ptr<Start> start(static_cast<Start*>(argument));
    ::pthread_setname_np(::pthread_self(), start->name);
    start->body();
    return nullptr;
  }

  std::optional<pthread_t> thread_;
};

/// While it lives, the threads that MPI or a GPU's runtime starts from the calling thread are like
/// the library's own. The caller's signals are blocked meanwhile, so a helper thread takes them.
class ForeignThreadSetup {
 public:
  ForeignThreadSetup()
      : signal_thread_("anyshmem-signal", [this, ended = ended_.get_future().share()] {
          ::pthread_sigmask(SIG_SETMASK, &blocked_.before(), nullptr);
          ended.wait();
        }) {}
  ~ForeignThreadSetup() { ended_.set_value(); }

 private:
  struct StacksFit {
    StacksFit() { ThreadAttributes().make_default(); }
  };

  StacksFit stacks_fit_;
  SignalsBlocked blocked_;
  std::promise<void> ended_;
  LibraryThread signal_thread_;
};

}  // namespace anyshmem::detail
