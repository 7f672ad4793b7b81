#include "bootstrap/door.hpp"

#include <utility>

namespace anyshmem::detail {
namespace {

/// With this many more than are expected, the stranger that has been silent longest goes, so
/// descriptors cannot run out.
constexpr std::size_t kMostStrangers = 256;

}  // namespace

void Door::watch(std::vector<pollfd>& watched) const {
  watched.push_back(listener_.readable());
  for (const Stranger& stranger : strangers_) watched.push_back(stranger.socket.readable());
}

std::vector<Door::Guest> Door::admit(std::size_t expected) {
  std::vector<Guest> guests;
  for (Stranger& stranger : std::exchange(strangers_, {})) {
    if (hear(stranger, guests)) strangers_.push_back(std::move(stranger));
  }
  // No more than a full queue, so that the caller gets to look at its deadline.
  for (int accepted = 0; accepted < SOMAXCONN; ++accepted) {
    Stranger stranger{listener_.accept()};
    if (!stranger.socket) break;
    if (stranger.socket.peer_is_other_user() || !hear(stranger, guests)) continue;
    if (strangers_.size() >= expected + kMostStrangers) strangers_.pop_front();
    strangers_.push_back(std::move(stranger));
  }
  return guests;
}

bool Door::hear(Stranger& stranger, std::vector<Guest>& guests) const {
  const auto received =
      stranger.socket.receive_some(std::span(stranger.said).subspan(stranger.count));
  stranger.count += received.bytes;
  if (stranger.count < stranger.said.size()) return !received.closed;
  if (const auto hello = decode_hello(stranger.said, secret_)) {
    guests.push_back({std::move(stranger.socket), *hello});
  }
  return false;
}

}  // namespace anyshmem::detail
