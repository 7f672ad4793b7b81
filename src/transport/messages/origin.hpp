#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "transport/messages/epochs.hpp"
#include "transport/messages/frames.hpp"
#include "transport/messages/transfers.hpp"

namespace anyshmem::detail::messages {

/// Turns this PE's commands into requests, and the peers' replies into its own.
class Origin {
 public:
  Origin(Link& link, Outbox& outbox, Transfers& transfers);

  /// As Transport::submit.
  bool submit(const Command& command, Waiter waiter) {
    if (bulk_ && !resume()) return false;
    if (command.opcode != Opcode::kWrite) return submit_other(command, waiter);
    if (!write(command)) return false;
    waiter.finish();
    return true;
  }
  /// Goes on with a transfer that had to be cut short. Returns whether none of it is left.
  bool resume();

  /// As those of MessageTransport.
  bool ask_for_piece(int pe, std::uint64_t offset, ExposedPiece& answer, Waiter waiter);
  bool announce_writes(int pe);

  void receive_credit(int pe, std::uint32_t credit);
  void receive_reply(int pe, const Record& reply);
  void access_flushed();

 private:
  /// An unfinished operation, which holds up the quiets that follow it.
  struct Pending {
    Waiter waiter;
    int pe;
    std::uint64_t epoch;
    std::uint64_t peer_epoch;
  };

  struct Expected {
    Pending pending;
    std::byte* to;  ///< Null if the data goes to the waiter.
    std::size_t bytes;
    Kind request;
  };

  struct Peer {
    std::uint32_t credit = kCredit;
    std::uint32_t frame_paid = 0;
    std::uint64_t fences_seen = 0;
    std::uint64_t bytes_in_parts = 0;  ///< What has been requested of a transfer that was refused.
    bool unconfirmed = false;          ///< It has had requests that no reply will account for.
    bool is_listed = false;            ///< Whether it is in `unconfirmed_`.
    std::deque<Expected> expected;
    Epochs epochs;  ///< For the quiets that name it.
  };

  struct Bulk {
    Command rest;
    Pending pending;
    std::size_t parts_in_flight = 0;
  };

  bool write(const Command& command);
  bool submit_other(const Command& command, Waiter waiter);
  bool transfer_in_frame(const Command& command, Waiter waiter);
  bool transfer_in_parts(const Command& command, Waiter waiter);
  std::byte* request(int pe, Record record);
  bool ask(int pe, const Record& record, Waiter waiter, std::byte* to = nullptr);
  bool put(const Command& command, Waiter waiter);
  bool atomic(const Command& command, Waiter waiter);
  bool confirm(int pe);
  bool quiet(int pe, Waiter waiter);
  Pending begin(int pe, Waiter waiter);
  void end(const Pending& pending, const ReplyValue& value = {});

  Link& link_;
  Outbox& outbox_;
  Transfers& transfers_;
  std::vector<Peer> peers_;
  std::vector<int> unconfirmed_;
  std::uint64_t fences_ = 0;
  Epochs epochs_;
  std::shared_ptr<Bulk> bulk_;  ///< Not yet all requested. Other commands wait behind it.
  std::vector<Pending> copying_;
};

}  // namespace anyshmem::detail::messages
