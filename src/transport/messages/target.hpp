#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "transport/messages/frames.hpp"
#include "transport/messages/transfers.hpp"

namespace anyshmem::detail::messages {

/// Serves each peer's requests in order. One that must wait holds up that peer alone: it and those
/// behind it are set aside, so that the frames of others, and all replies, still get through.
class Target {
 public:
  Target(Link& link, Outbox& outbox, Transfers& transfers);

  /// Serves the plain small puts with which `records` begin, at a fraction of the cost of
  /// receive(). Returns the records that are left.
  std::span<const std::byte> serve_writes(int pe, std::span<const std::byte> records);
  /// The payload must stay valid until the DeviceAccess is flushed.
  void receive(int pe, const Record& request);
  /// After a frame that held requests.
  void end_frame(int pe);

  /// Serves what was set aside. Returns whether it served any.
  bool resume();
  /// Hands the DeviceAccess the signals that were held back. Must come before each flush.
  void raise_signals();
  void access_flushed() { served_.clear(); }

 private:
  /// What is left of one frame's requests.
  struct Backlog {
    std::vector<std::byte> records;
    std::size_t next = 0;
  };

  struct Peer {
    std::list<Backlog> backlog;
    std::size_t backlog_cost = 0;
    std::size_t puts_arriving = 0;
  };

  struct Signal {
    std::byte* place;
    Atomic atomic;
  };

  bool serve(int pe, const Record& request);
  [[nodiscard]] std::byte* locate(int pe, std::uint64_t offset, std::uint64_t bytes) const;
  bool resume(int pe);

  Link& link_;
  Outbox& outbox_;
  Transfers& transfers_;
  std::vector<Peer> peers_;
  /// Held until the end of the batch. A GPU must finish its copies before it raises a signal, and
  /// so does that once for a run of puts with signals instead of once for each.
  std::vector<Signal> signals_;
  std::vector<std::byte> set_aside_;  ///< From the present frame.
  std::vector<int> waiting_;          ///< The peers with a backlog.
  std::list<Backlog> served_;         ///< The DeviceAccess may still be reading them.
};

}  // namespace anyshmem::detail::messages
