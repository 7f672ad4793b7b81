#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include "util/error.hpp"

namespace anyshmem::detail {

/// Moves a new descriptor off the number of a standard stream that the program has closed, where
/// it would receive the program's output. If that fails, it is closed and this throws.
inline int above_standard_streams(int fd) {
  if (fd < 0 || fd > STDERR_FILENO) return fd;
  const int moved = ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int cause = errno;
  ::close(fd);
  errno = cause;
  return check_system(moved, "cannot move a descriptor above the standard streams");
}

/// Owns a file descriptor, whose number is above 2.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(above_standard_streams(fd)) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// While it lives, no descriptor gets the number of a closed standard stream, not even one that MPI
/// or a GPU's runtime opens. Reading and writing those streams fails as before.
class ClosedStreamsHeld {
 public:
  ClosedStreamsHeld() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
      if (::fcntl(stream, F_GETFD) >= 0) continue;
      held_.push_back(check_system(::open("/", O_PATH | O_CLOEXEC), "cannot hold a closed stream"));
    }
  }
  ClosedStreamsHeld(const ClosedStreamsHeld&) = delete;
  ClosedStreamsHeld& operator=(const ClosedStreamsHeld&) = delete;
  ~ClosedStreamsHeld() {
    for (const int fd : held_) {
      // The program may have put a file of its own there since.
      if (const int flags = ::fcntl(fd, F_GETFL); flags >= 0 && (flags & O_PATH) != 0) ::close(fd);
    }
  }

 private:
  std::vector<int> held_;
};

}  // namespace anyshmem::detail
