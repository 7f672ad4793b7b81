#include "bootstrap/acceptor.hpp"

#include <utility>

namespace anyshmem::detail {
namespace {

/// With this many more than are expected, the stranger that has been silent longest goes, so
/// descriptors cannot run out.
constexpr std::size_t kMostPending = 256;

}  // namespace

void Acceptor::watch(std::vector<pollfd>& watched) const {
  watched.push_back(listener_.readable());
  for (const PendingConnection& stranger : pending_) watched.push_back(stranger.socket.readable());
}

std::vector<Acceptor::Connection> Acceptor::admit(std::size_t expected) {
  std::vector<Connection> connections;
  for (PendingConnection& stranger : std::exchange(pending_, {})) {
    if (hear(stranger, connections)) pending_.push_back(std::move(stranger));
  }
  // No more than a full queue, so that the caller gets to look at its deadline.
  for (int accepted = 0; accepted < SOMAXCONN; ++accepted) {
    PendingConnection stranger{listener_.accept()};
    if (!stranger.socket) break;
    if (stranger.socket.peer_is_other_user() || !hear(stranger, connections)) continue;
    if (pending_.size() >= expected + kMostPending) pending_.pop_front();
    pending_.push_back(std::move(stranger));
  }
  return connections;
}

bool Acceptor::hear(PendingConnection& stranger, std::vector<Connection>& connections) const {
  const auto received =
      stranger.socket.receive_some(std::span(stranger.said).subspan(stranger.count));
  stranger.count += received.bytes;
  if (stranger.count < stranger.said.size()) return !received.closed;
  if (const auto hello = decode_hello(stranger.said, secret_)) {
    connections.push_back({std::move(stranger.socket), *hello});
  }
  return false;
}

}  // namespace anyshmem::detail
