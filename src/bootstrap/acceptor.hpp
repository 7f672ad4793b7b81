#pragma once

#include <array>
#include <cstddef>
#include <deque>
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
  void watch(std::vector<pollfd>& watched) const;
  /// Returns the connections that have sent a valid Hello since the last call. `expected` is how
  /// many PEs are still to come; room is kept for them, since each is pending until its Hello.
  std::vector<Connection> admit(std::size_t expected);

 private:
  struct PendingConnection {
    Socket socket;
    std::array<std::byte, sizeof(Hello)> hello{};
    std::size_t count = 0;
  };

  /// Returns whether the Hello is still incomplete.
  bool read_hello(PendingConnection& pending, std::vector<Connection>& connections) const;

  Socket listener_;
  Secret secret_;
  std::deque<PendingConnection> pending_;
};

}  // namespace anyshmem::detail
