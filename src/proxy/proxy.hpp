#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "transport/transport.hpp"

namespace anyshmem::detail {

struct RingAddress {
  Ring* ring;
  const RingTail* tail;  ///< Read through the DeviceAccess, so it may be in device memory.
};

struct ProxyConfig : TransportConfig {
  /// One or two. A fence or quiet in the second also covers the tickets taken so far in the first.
  std::vector<RingAddress> rings;
  std::optional<std::uint64_t> chaos_seed;
  Seconds close_timeout{120};
  bool shares_core = true;  ///< Whether other busy threads need the core that the proxy runs on.
  std::optional<double> poll_s;

  /// Called at most once; the proxy then does nothing more. May call abandon() or end the process.
  std::function<void(const std::exception& error)> on_error;

  // The rest counts only after add_expendable() or lose().

  /// A PE that so many commands wait for, and that has been silent for so long, is lost if
  /// `gives_up` agrees. Until then the ring stops.
  std::size_t most_held = std::size_t{1} << 20;
  Seconds give_up_after{10};
  std::function<bool(int pe, std::size_t commands)> gives_up;
  /// Called for the first put or atomic to a lost PE that is not expendable.
  std::function<void(int pe)> on_drop;
  /// Called for a command that reads from a lost PE. Neither it nor any later quiet ever ends, so
  /// the job must fail. The proxy goes on, to carry that news.
  std::function<void(int pe)> on_lost_read;
};

/// Delays and reorders commands as far as fences allow.
std::unique_ptr<Transport> make_chaos_transport(const ProxyConfig& config, Transport& inner);

/// The thread that carries out this PE's commands, and those that other PEs send to it.
/// All methods are thread-safe.
class Proxy {
 public:
  /// Collective over the network, if there is one.
  explicit Proxy(ProxyConfig config);
  /// Abandons the work unless close() came first, and joins the thread.
  ~Proxy();
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;

  /// For host threads, after each command. The proxy's sleeps are short, as kernels cannot wake it,
  /// so a call that just misses one costs only time and needs no fence.
  void wake() {
    if (asleep_.load(std::memory_order_relaxed)) interrupt_sleep();
  }

  /// These offer a piece of this PE's windows for RMA, before any peer uses it, and take it back.
  /// ExposedMemory says more.
  void expose(std::uint64_t offset, std::byte* address, std::uint64_t bytes);
  void withdraw(std::uint64_t offset);
  /// Whether it uses RMA over a network that lets pieces come and go.
  [[nodiscard]] bool is_elastic() const;

  /// Carries out a kRead or a kWrite, ahead of whatever waits in the rings. Only a read has an
  /// answer, which never comes if its PE is stopped or this proxy is closing.
  std::future<ReplyValue> send_ahead(const Command& command);

  /// Reads 8 bytes of any PE in that way. Empty if that takes too long.
  std::optional<std::uint64_t> peek(int pe, std::uint64_t offset, Seconds timeout);

  /// From the first of these two calls on, no PE holds up the commands to the others.
  ///
  /// A put or an atomic in an expendable range need not reach a PE that is silent: no quiet waits
  /// long for it, and a later atomic set of a word replaces one that is still waiting.
  void add_expendable(int pe, std::uint64_t offset, std::uint64_t bytes);
  /// Commands to a lost PE count as complete, unless they read from it.
  void lose(int pe);

  /// A quiet for all that is in the rings, which waits for at most `timeout`.
  void settle(Seconds timeout);

  /// Collective, once this PE issues no more commands. Completes them all, and unless a PE is lost
  /// serves the peers until they have done the same. Throws if the proxy has failed, or a peer does
  /// not come.
  void close();

  /// Stops the thread soon, and drops what is in flight. Never blocks.
  void abandon() noexcept;

 private:
  void interrupt_sleep() noexcept;

  class Worker;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final.
  std::atomic<bool> asleep_{false};
  std::unique_ptr<Worker> worker_;
};

}  // namespace anyshmem::detail
