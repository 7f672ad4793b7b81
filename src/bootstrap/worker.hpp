#pragma once

#include <poll.h>
#include <sys/types.h>

#include <atomic>
#include <functional>

#include "util/descriptor.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {

/// Owns a thread that lives in poll().
class Worker {
 public:
  Worker();
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// `body` polls `bell()` with whatever else it waits for, and asks `keep_going()` when it rings.
  void start(std::function<void()> body);
  [[nodiscard]] pollfd bell() const { return {bell_.get(), POLLIN, 0}; }
  bool keep_going();

  void ring() const;

 private:
  Descriptor bell_;
  std::atomic<bool> stopping_ = false;
  pid_t process_;
  LibraryThread thread_;
};

}  // namespace anyshmem::detail
