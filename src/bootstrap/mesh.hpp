#pragma once

#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/socket.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail {

/// Two packet sockets to one peer. Each side sends requests only on the one that it opened, so the
/// thread that asks can read its own answer.
struct Link {
  int pe = 0;
  Socket outgoing{};
  Socket incoming{};
};

struct Mesh {
  std::vector<int> machine_of;  ///< By PE.
  std::vector<Link> links;      ///< To the other PEs on this machine, in rising order.
};

/// A link never holds more than a few packets, so this need not wait. If the peer is gone, its
/// closed socket says so.
void post(const Socket& socket, const Packet& packet, int attached = -1);

/// Collective. Nothing listens any more when it returns.
Mesh connect_mesh(Bootstrap& bootstrap, Seconds timeout, const StallReport& stall);

}  // namespace anyshmem::detail
