#pragma once

#include <chrono>
#include <list>
#include <unordered_map>
#include <vector>

#include "proxy/proxy.hpp"

namespace anyshmem::detail {

/// Keeps a PE that is silent or lost from holding up the commands to the others. What `inner`
/// cannot take waits here, in a queue for its PE. A quiet becomes one for each PE, and every reply
/// passes through here, so `inner` need never learn of a loss: it just goes on waiting for that PE.
///
/// Until start(), it passes everything on.
class IsolatingTransport final : public Transport, Listener {
 public:
  IsolatingTransport(const ProxyConfig& config, Transport& inner)
      : config_(config), inner_(inner) {}

  void start() { peers_.resize(config_.n_pes); }
  /// These two follow start(), and are those of the Proxy.
  void add_expendable(int pe, std::uint64_t offset, std::uint64_t bytes);
  void lose(int pe);
  [[nodiscard]] bool is_lost(int pe) const { return has_lost_pe_ && peers_[pe].is_lost; }

  bool submit(const Command& command, Waiter waiter) override;
  bool progress() override;
  /// What is under way to a silent PE may stay so for ever.
  [[nodiscard]] bool busy() const override {
    return !has_lost_pe_ && backlogged_.empty() && inner_.busy();
  }
  bool close() override { return has_lost_pe_ || inner_.close(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// With so many commands in its queue, a PE that is not silent stops the ring.
  static constexpr std::size_t kUsualRoom = 4096;

  struct Held {
    Command command;
    Waiter waiter;
    bool is_expendable = false;
  };

  struct Range {
    std::uint64_t offset;
    std::uint64_t bytes;
  };

  struct Peer {
    std::list<Held> held;
    /// The atomic sets among them that a later one may replace, by offset.
    std::unordered_map<std::uint64_t, std::list<Held>::iterator> words;
    std::size_t room = kUsualRoom;
    std::vector<Range> expendable;
    /// Its commands are numbered, and all that came before start() count as the first. These are
    /// the last that was taken, that is not expendable, that a probe covers, and that is complete.
    std::uint64_t taken = 1;
    std::uint64_t essential = 1;
    std::uint64_t probed = 0;
    std::uint64_t confirmed = 0;
    /// When a wait for it began, or last made progress.
    Clock::time_point heard_at;
    bool is_lost = false;
    bool has_dropped = false;

    [[nodiscard]] bool is_awaited() const { return !held.empty() || probed != confirmed; }
    [[nodiscard]] Seconds silence() const {
      return is_awaited() ? Clock::now() - heard_at : Clock::duration::zero();
    }
  };

  /// A command that has a reply to come.
  struct Awaited {
    Waiter waiter;
    int pe;
    bool reads;
  };

  /// What a quiet waits for of one PE.
  struct Goal {
    int pe;
    std::uint64_t taken;
    std::uint64_t essential;
  };

  struct Quiet {
    Waiter waiter;
    std::vector<Goal> goals;
  };

  void done(std::uint64_t token, const ReplyValue& value) override;
  bool take(const Command& command, Waiter waiter);
  bool fence();
  void quiet(int only_pe, Waiter waiter);
  void probe(int pe);
  void pass_on(int pe, const Held& next);
  bool make_room(int pe);
  void drop(int pe, const Held& dropped);
  void fail_read(int pe);
  bool release(Peer& peer);
  bool is_reached(const Goal& goal);

  const ProxyConfig& config_;
  Transport& inner_;
  std::vector<Peer> peers_;
  std::vector<int> backlogged_;  ///< The PEs whose queues are not empty.
  std::unordered_map<std::uint64_t, Awaited> awaited_;
  std::uint64_t last_token_ = config_.n_pes;  ///< A probe's token is its PE.
  std::list<Quiet> quiets_;
  bool has_lost_pe_ = false;
  bool has_failed_read_ = false;
};

}  // namespace anyshmem::detail
