#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "bootstrap/address.hpp"
#include "util/descriptor.hpp"

namespace anyshmem::detail {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
inline constexpr Deadline kNoDeadline = Deadline::max();

Deadline deadline_after(std::chrono::duration<double> time);

/// poll() that outlasts signals. False if the deadline came first.
bool wait_for(std::span<pollfd> watched, Deadline deadline);

/// Raises this process's limit on descriptors if `count` more would crowd it, or throws.
void make_room_for_descriptors(std::size_t count);

enum class Outcome : std::uint8_t { kDone, kClosed, kTimedOut };

/// Owns a non-blocking socket that only this process holds: a forked child's copy is cut at once.
/// So a process's sockets close when it dies, whatever children it leaves.
class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  /// Empty if the address is taken.
  static Socket listen(const Address& address, int type);
  /// Connects, and refuses a local listener of another user. kClosed means that nobody listens. A
  /// local listener whose queue is full gives kTimedOut at once.
  static std::pair<Socket, Outcome> connect(const Address& address, int type, Deadline deadline);
  /// Empty if nobody waits.
  [[nodiscard]] Socket accept() const;

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] pollfd readable() const { return {fd_, POLLIN, 0}; }
  [[nodiscard]] Address address() const;
  /// Whether the kernel says that the peer is another user's. It cannot tell over TCP.
  [[nodiscard]] bool peer_is_other_user() const;

  /// Sends all the bytes; on a packet socket, as one packet, with `attached` unless that is -1.
  [[nodiscard]] Outcome send(std::span<const std::byte> bytes, Deadline deadline,
                             int attached = -1) const;
  /// Fills `bytes` from a stream.
  [[nodiscard]] Outcome receive(std::span<std::byte> bytes, Deadline deadline) const;

  struct Received {
    std::size_t bytes = 0;
    bool closed = false;
    bool lost_attachment = false;  ///< This process has no room for another descriptor.
    Descriptor attached{};
  };
  /// Takes what is there, or one packet, without waiting. `bytes` must not be empty.
  [[nodiscard]] Received receive_some(std::span<std::byte> bytes) const;

 private:
  template <class Open>
  static Socket guarded(Open open);
  static Socket open(int family, int type);

  int fd_ = -1;
};

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class T>
std::span<std::byte> writable_bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

}  // namespace anyshmem::detail
