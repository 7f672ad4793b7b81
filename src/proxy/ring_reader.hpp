#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "proxy/proxy.hpp"

namespace anyshmem::detail {

/// The consumer of one ring: hands its commands to a transport, and the replies back.
class RingReader final : Listener {
 public:
  /// Fences and quiets wait until `leader`, if any, has read the tickets taken before them.
  RingReader(const ProxyConfig& config, RingAddress address, const RingReader* leader);

  /// Reads one batch. Returns the number of commands that the transport took.
  std::uint64_t read(Transport& transport);

  /// Whether it holds replies for which the ring has had no room.
  [[nodiscard]] bool busy() const { return !unsent_.empty(); }
  /// Whether the transport has taken every command so far.
  [[nodiscard]] bool drained() const { return new_quiets_ == 0 && head_ == tail(); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Unsent {
    std::uint64_t ticket;
    ReplyValue value;
  };

  void done(std::uint64_t token, const ReplyValue& value) override;
  [[nodiscard]] bool load(Command& command) const;
  bool await_next(Command& command, std::optional<Clock::time_point>& began) const;
  void validate(const Command& command) const;
  bool take(const Command& command, Transport& transport);
  bool leader_caught_up(Transport& transport);
  bool submit_quiets(Transport& transport);
  bool try_reply(std::uint64_t ticket, const ReplyValue& value);
  [[nodiscard]] std::uint64_t tail() const;

  const ProxyConfig& config_;
  Ring& ring_;
  const RingTail* tail_;
  const RingReader* leader_;
  std::optional<std::uint64_t> leader_goal_;
  std::uint64_t head_ = 0;
  std::deque<std::uint64_t> quiets_;  ///< Tickets not yet answered.
  std::uint64_t new_quiets_ = 0;      ///< The last of those, which the transport has yet to see.
  std::vector<Unsent> unsent_;
};

}  // namespace anyshmem::detail
