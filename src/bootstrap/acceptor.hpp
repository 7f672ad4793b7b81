#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "bootstrap/socket.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail {

/// A listener that accepts only this user's connections that open with the secret, and closes all
/// others without an answer. It never waits for a Hello, so a silent connection delays nobody.
class Acceptor {
 public:
  struct Connection {
    Socket socket;
    Hello hello;
  };

  Acceptor(Socket listener, const Secret& secret)
      : listener_(std::move(listener)), secret_(secret) {}

  /// Adds what to poll for before the next `admit`.
  void watch(std::vector<pollfd>& watched) const {
    watched.push_back(listener_.readable());
    for (const PendingConnection& pending : pending_) watched.push_back(pending.socket.readable());
  }

  /// Returns the connections that have sent a valid Hello since the last call. `expected` is how
  /// many PEs are still to come; room is kept for them, since each is pending until its Hello.
  std::vector<Connection> admit(std::size_t expected) {
    std::vector<Connection> connections;
    for (PendingConnection& pending : std::exchange(pending_, {})) {
      if (read_hello(pending, connections)) pending_.push_back(std::move(pending));
    }
    // It accepts at most one full queue, so that the caller gets to check its deadline.
    for (int accepted = 0; accepted < SOMAXCONN; ++accepted) {
      PendingConnection pending{listener_.accept()};
      if (!pending.socket) break;
      if (pending.socket.peer_is_other_user() || !read_hello(pending, connections)) continue;
      if (pending_.size() >= expected + kMostPending) pending_.pop_front();
      pending_.push_back(std::move(pending));
    }
    return connections;
  }

 private:
  /// When this many more connections are pending than are expected, the oldest one is closed, so
  /// that descriptors cannot run out.
  static constexpr std::size_t kMostPending = 256;

  struct PendingConnection {
    Socket socket;
    std::array<std::byte, sizeof(Hello)> hello{};
    std::size_t count = 0;
  };

  /// Returns whether the Hello is still incomplete.
  bool read_hello(PendingConnection& pending, std::vector<Connection>& connections) const {
    const auto received =
        pending.socket.receive_some(std::span(pending.hello).subspan(pending.count));
    pending.count += received.bytes;
    if (pending.count < pending.hello.size()) return !received.closed;
    if (const auto hello = decode_hello(pending.hello, secret_)) {
      connections.push_back({std::move(pending.socket), *hello});
    }
    return false;
  }

  Socket listener_;
  Secret secret_;
  std::deque<PendingConnection> pending_;
};

}  // namespace anyshmem::detail
