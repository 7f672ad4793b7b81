#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <vector>

#include "bootstrap/socket.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail {

/// A listener that lets in only this user's connections that open with the secret. It never waits
/// for one, so that a silent stranger delays nobody; all others it drops without an answer.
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
  /// Those who have proved themselves since the last call. `expected` is how many are still to
  /// come: each is a stranger until it speaks, and must not crowd out the others.
  std::vector<Connection> admit(std::size_t expected);

 private:
  struct PendingConnection {
    Socket socket;
    std::array<std::byte, sizeof(Hello)> said{};
    std::size_t count = 0;
  };

  /// Whether the stranger has more to say.
  bool hear(PendingConnection& stranger, std::vector<Connection>& connections) const;

  Socket listener_;
  Secret secret_;
  std::deque<PendingConnection> pending_;
};

}  // namespace anyshmem::detail
