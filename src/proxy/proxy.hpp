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

  /// Collective, once this PE issues no more commands. Completes them all, and serves the peers
  /// until they have done the same. Throws if the proxy has failed, or a peer does not come.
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
