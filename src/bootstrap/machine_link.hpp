// The links over which the machines of a job learn of each other's failures.
//
// The machines form a binary tree, with a TCP connection between the first PEs of neighbours.
// Whatever part of the tree is lost, each part that is left has a link that ends there. The kernels
// keep the links alive, so a PE that is busy or stopped does not pass for lost.
#pragma once

#include <optional>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/socket.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail {

class MachineLink {
 public:
  /// The link counts as cut once the other machine has been silent for `limit`.
  MachineLink(Socket socket, int pe, const Bootstrap& bootstrap, Seconds limit);

  /// Any thread may call it. It never waits, since a link carries only a few packets in its life.
  void post(const Packet& packet) const;

  /// One thread uses these two. The end of the link comes as a packet, kDied or kUnreachable, after
  /// which it is never readable again.
  [[nodiscard]] pollfd readable() const { return {has_ended_ ? -1 : socket_.get(), POLLIN, 0}; }
  Packet receive(PacketBuffer& buffer);

 private:
  Socket socket_;
  int pe_;
  int my_pe_;
  int n_pes_;
  mutable int send_error_ = 0;
  bool has_ended_ = false;
};

/// Collective. Returns this PE's links: none unless it is the first of its machine, and the first
/// PEs of all machines have an `address` to listen at. Nothing listens any more when it returns.
std::vector<MachineLink> connect_machines(Bootstrap& bootstrap, const std::vector<int>& machine_of,
                                          const std::optional<Address>& address, Seconds timeout,
                                          Seconds limit);

}  // namespace anyshmem::detail
