#pragma once

#include <anyshmem/core/command.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/memory_port.hpp"
#include "settings/settings.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail {

struct RingAddress {
  Ring* ring;
  const RingTail* tail;  ///< Read through the port, so it may be in device memory.
};

/// What the pointers point at must outlive the Proxy. The proxy's thread calls the functions.
struct ProxyConfig {
  int my_pe = 0;
  int n_pes = 1;
  Network* network = nullptr;  ///< May be null if every PE is mapped.
  /// One or two. A fence or quiet in the second also covers the tickets taken so far in the first.
  std::vector<RingAddress> rings;
  MemoryPort* port = nullptr;  ///< Used by the proxy's thread alone.

  /// Where a place in this PE or a mapped one lies here; null unless all `bytes` are in bounds.
  std::function<std::byte*(int pe, std::uint64_t offset, std::uint64_t bytes)> locate;
  /// Whether the port can do everything to a PE, atomics included. Asked once for each.
  std::function<bool(int pe)> mapped;

  TransportKind transport = TransportKind::kMpi;
  std::optional<std::uint64_t> chaos_seed;
  Seconds close_timeout{120};
  bool shares_core = true;  ///< Whether other busy threads need the core that the proxy runs on.
  std::optional<double> poll_s;

  /// Called at most once; the proxy then does nothing more. May call abandon() or end the process.
  std::function<void(const std::string& text)> on_error;
  /// Optional. `name` is a literal, and the times are those of std::chrono::steady_clock.
  std::function<void(const char* name, int pe, std::uint64_t bytes, std::uint64_t start_ns,
                     std::uint64_t end_ns)>
      on_work;

  [[nodiscard]] std::uint64_t trace_clock() const {
    if (!on_work) return 0;
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  void trace(const char* name, int pe, std::uint64_t bytes, std::uint64_t start) const {
    if (on_work) on_work(name, pe, bytes, start, trace_clock());
  }
};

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

  /// Names a new piece of this PE's windows, before any peer uses it. The piece stays until
  /// close().
  void expose(std::uint64_t offset, std::byte* address, std::uint64_t bytes);

  /// Carries out a kRead or a kWrite, ahead of whatever waits in the rings. Only a read has an
  /// answer, which never comes if its PE is stopped or this proxy is closing.
  std::future<std::array<std::uint64_t, 2>> send_ahead(const Command& command);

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
