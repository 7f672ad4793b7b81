#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "transport/plugin.hpp"
#include "transport/ucx/context.hpp"

namespace anyshmem::detail::ucx {

/// A PE's connections, and its operations in flight on them. One thread uses it at a time.
///
/// A connection is made at its first use, and its first message holds the job's secret. A peer
/// whose connection fails is lost: what was started with it is dropped, and the others are served
/// for a while, in which the job may learn the cause and report it.
class Worker {
 public:
  /// Who gets an operation's completion.
  enum class Queue : std::uint8_t { kMessages, kControl, kTransfers };

  struct Completion {
    std::uint64_t cookie;
    int pe;
    std::size_t bytes;  ///< Of a receive.
    bool has_failed;
  };

  /// Travels under a tag of its own, beside those of a Channel.
  struct Control {
    enum class Kind : std::uint8_t { kHello, kArrived, kReleased, kAcknowledged };
    Secret secret;
    Kind kind;
  };
  static constexpr int kControlTag = Channel::kTags;

  /// Collective.
  Worker(const Context& context, Bootstrap& bootstrap, const PluginRequest& request);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { shut_down(); }

  [[nodiscard]] int my_pe() const { return my_pe_; }
  [[nodiscard]] int n_pes() const { return static_cast<int>(peers_.size()); }
  [[nodiscard]] bool is_lost(int pe) const { return peers_[pe].is_lost; }
  [[nodiscard]] bool is_authentic(const Control& control) const;

  /// Null if the PE is lost.
  ucp_ep_h endpoint(int pe);

  /// Each completes in some later poll, also if it fails.
  void send(int pe, int tag, std::span<const std::byte> from, Queue queue, std::uint64_t cookie);
  void send_control(int pe, Control::Kind kind, std::uint64_t cookie);
  void receive(int pe, int tag, std::span<std::byte> to, Queue queue, std::uint64_t cookie);
  /// Does the same for any other call, given its result.
  void track(ucs_status_ptr_t result, const char* call, int pe, Queue queue, std::uint64_t cookie);

  /// Returns whether any data moved. Throws PeerLost some time after a peer has been lost, unless
  /// the job outlives that, or has failed by then: its PEs still need each other to say where they
  /// wait.
  bool poll();
  /// The caller removes what it has dealt with.
  std::vector<Completion>& completed(Queue queue) { return completed_[std::size_t(queue)]; }

  /// From here on, a peer may close its connections because it is done.
  void expect_departures() { expects_departures_ = true; }
  /// Drops what is in flight, and all connections. UCX touches no buffer afterwards.
  void shut_down() noexcept;

  /// The cookie of the sends of hellos, which nobody waits for.
  static constexpr std::uint64_t kHelloCookie = ~std::uint64_t{0};

 private:
  using Clock = std::chrono::steady_clock;
  using Request = Owned<void*, ucp_request_free>;

  struct Operation {
    Request request;
    const char* call;
    Queue queue;
    bool receives;
    int pe;
    std::uint64_t cookie;
    int tag = 0;  ///< These two are a receive's.
    std::span<std::byte> to{};
  };

  struct Peer {
    Worker* worker = nullptr;
    ucp_ep_h endpoint = nullptr;  ///< Closing one takes polls, so shut_down() does it for all.
    bool is_lost = false;
  };

  struct Loss {
    int pe;  ///< A failed receive from any PE names none, and gives way to a loss that does.
    std::string detail;
    Clock::time_point due;
  };

  void exchange_addresses(Bootstrap& bootstrap);
  void connect(int pe);
  [[nodiscard]] ucp_tag_t tag_of(int sender, int tag) const;
  bool has_completed(const Operation& operation);
  void report_losses();
  void lose(int pe, const char* call, ucs_status_t status);

  int my_pe_;
  decltype(PluginRequest::has_job_failed) has_job_failed_;
  decltype(PluginRequest::outlives) outlives_;
  std::array<Control, 4> controls_{};  ///< One of each kind, to send from.
  std::vector<std::byte> addresses_;   ///< Those of all PEs, each padded to the longest.
  std::vector<Peer> peers_;
  std::array<std::vector<Completion>, 3> completed_;
  std::deque<Loss> losses_;                 ///< Those that the job has yet to be told of.
  std::vector<Operation> failed_receives_;  ///< From any PE. The other PEs still need them.
  bool expects_departures_ = false;
  Owned<ucp_worker_h, ucp_worker_destroy> worker_;
  std::vector<Operation> in_flight_;
};

std::unique_ptr<Channel> make_channel(std::shared_ptr<Worker> worker);
/// All that it registers is memory of the type `heap`.
std::unique_ptr<RemoteMemory> make_remote_memory(const Context& context,
                                                 std::shared_ptr<Worker> worker,
                                                 ucs_memory_type_t heap);

}  // namespace anyshmem::detail::ucx
