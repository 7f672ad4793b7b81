#include "bootstrap/acceptor.hpp"

#include <utility>

namespace anyshmem::detail {
namespace {

/// When this many more connections are pending than are expected, the oldest one is closed, so that
/// descriptors cannot run out.
constexpr std::size_t kMostPending = 256;

}  // namespace

void Acceptor::watch(std::vector<pollfd>& watched) const {
  watched.push_back(listener_.readable());
  for (const PendingConnection& pending : pending_) watched.push_back(pending.socket.readable());
}

std::vector<Acceptor::Connection> Acceptor::admit(std::size_t expected) {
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

bool Acceptor::read_hello(PendingConnection& pending, std::vector<Connection>& connections) const {
  const auto received =
      pending.socket.receive_some(std::span(pending.hello).subspan(pending.count));
  pending.count += received.bytes;
  if (pending.count < pending.hello.size()) return !received.closed;
  if (const auto hello = decode_hello(pending.hello, secret_)) {
    connections.push_back({std::move(pending.socket), *hello});
  }
  return false;
}

}  // namespace anyshmem::detail
