#pragma once

#include <deque>
#include <list>

#include "transport/rma/peer_keys.hpp"

namespace anyshmem::detail {

/// Puts and gets straight into a peer's memory. Atomics go by message, since the network's own
/// would not be atomic against those of the target's node. So does whatever is too short for RMA,
/// or lies in memory that is not exposed.
///
/// The only way to order a transfer against another, or against a message, is to wait for the
/// first. A command that must wait is held, with the later ones to its PE, while others go on.
class RmaTransport final : public Transport, Listener {
 public:
  RmaTransport(const TransportConfig& config, RemoteMemory& memory, MessageTransport& messages);

  /// Any thread may use it.
  ExposedMemory& exposed() { return exposed_; }

  /// From then on it holds only the next transfer for each PE, and refuses what else must wait.
  void isolate_peers() { isolates_peers_ = true; }

  bool submit(const Command& command, Waiter waiter) override;
  bool progress() override;
  [[nodiscard]] bool busy() const override { return !active_.empty() || messages_.busy(); }
  bool close() override;

 private:
  using Clock = std::chrono::steady_clock;

  /// Beyond this, the ring stops.
  static constexpr std::size_t kMostHeld = 4096;

  enum class Start : std::uint8_t { kDone, kNoRoom, kMustWait };
  enum class Route : std::uint8_t { kUnknown, kMessage, kRma };

  struct Held {
    Command command;
    Waiter waiter;
    std::uint64_t number;  ///< Commands are numbered from 1, over all peers.
    bool follows_fence;
  };

  /// The local side of a command, which stays in use until a flush completes.
  struct Transfer {
    std::uint64_t number;
    Waiter waiter;
    bool puts;
    ReplyValue value;
  };

  struct Peer {
    std::list<Held> held;
    Route route = Route::kUnknown;  ///< Of the first that is held.
    std::deque<Transfer> transfers;
    std::size_t flushing = 0;    ///< How many transfers the latest flush covers.
    bool is_flushed = false;     ///< Whether that flush has completed.
    bool is_active = false;      ///< Whether it is listed in `active_`.
    bool has_sent_late = false;  ///< Whether a held message has left since a fence was repeated.
    Clock::time_point flush_start;
    std::uint64_t fences_seen = 0;
    /// The messages to it are numbered from 1, and each of these is the last that has been sent,
    /// that came before a fence, that a quiet covers, and that is known to be complete.
    std::uint64_t sent = 0;
    std::uint64_t fenced = 0;
    std::uint64_t asked = 0;
    std::uint64_t confirmed = 0;
  };

  void done(std::uint64_t pe, const ReplyValue& /*value*/) override {
    peers_[pe].confirmed = peers_[pe].asked;
  }
  [[nodiscard]] bool is_for_messages(const Command& command) const;
  [[nodiscard]] bool may_hold(const Command& command) const;
  Route find_route(const Command& command);
  Start send(const Command& command, Waiter waiter, bool follows_fence);
  bool start_held(int pe);
  bool confirm(int pe, std::uint64_t message);
  void transfer(const Held& held);
  void activate(int pe);
  bool retire(int pe);
  bool advance();
  bool pass_on_quiets();

  const TransportConfig& config_;
  RemoteMemory& memory_;
  const RemoteMemory::Names names_ = memory_.names();
  const RemoteMemory::Traits traits_ = memory_.traits();
  MessageTransport& messages_;
  ExposedMemory exposed_{memory_};
  PeerKeys keys_{config_.n_pes, memory_, messages_};
  std::vector<Peer> peers_;
  std::vector<int> active_;  ///< Every peer that has transfers or held commands.
  std::size_t held_ = 0;
  bool isolates_peers_ = false;
  std::vector<std::uint64_t> flushed_;
  std::deque<std::pair<std::uint64_t, Waiter>> quiets_;  ///< Each with the last command before it.
  bool is_waking_ = false;  ///< More transfers wait until progress() has sent a wake-up message.
  std::uint64_t fences_ = 0;
  std::uint64_t commands_ = 0;
};

}  // namespace anyshmem::detail
