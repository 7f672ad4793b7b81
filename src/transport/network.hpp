// What the library needs of a network. Plug-ins implement it, so a change must raise kAbiNumber.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bootstrap/bootstrap.hpp"

namespace anyshmem::detail {

/// Messages between host memories. No call blocks, and one thread uses it at a time.
///
/// Messages with the same sender, receiver and tag match their receives in the order in which both
/// were started. They may complete in any order. None is longer than kMaxMessageBytes.
class Channel {
 public:
  static constexpr int kAnyPe = -1;
  static constexpr int kTags = 3;  ///< A tag counts from 0.
  static constexpr std::size_t kMaxMessageBytes = std::size_t{1} << 30;

  struct Event {
    std::uint64_t cookie;  ///< As given to the call that has completed.
    int pe;                ///< Of a receive: the sender.
    std::size_t bytes;     ///< Of a receive: the message's length.
  };

  /// Cancels the receives that nothing has matched. Never blocks.
  virtual ~Channel() = default;

  /// Page-aligned memory that lasts for as long as the network may touch it.
  virtual std::span<std::byte> allocate(std::size_t bytes) = 0;

  virtual void send(int pe, int tag, std::span<const std::byte> from, std::uint64_t cookie) = 0;
  virtual void receive(int pe, int tag, std::span<std::byte> to, std::uint64_t cookie) = 0;
  /// Completes once every PE has called it.
  virtual void barrier(std::uint64_t cookie) = 0;

  /// Moves data along, and appends what has completed.
  virtual void poll(std::vector<Event>& events) = 0;
  /// Whether the last poll moved any data. That keeps the proxy awake for a peer's emulated RMA.
  [[nodiscard]] virtual bool has_moved() const { return false; }
};

/// Memory that peers read and write with no call by its owner. Where the hardware cannot do that,
/// it happens while the owner polls a Channel. One thread at a time starts transfers and polls.
class RemoteMemory {
 public:
  /// What a peer needs to reach a registered range. It may be copied to any PE of the job.
  using Key = std::array<std::uint64_t, 30>;
  /// This PE's handle to a peer's range. It is valid until forget_key() or close().
  using Region = std::uintptr_t;

  /// The literals by which errors and traces call this network and its operations.
  struct Names {
    const char *transport, *put, *get, *flush;
  };

  struct Traits {
    /// Shorter transfers are better batched in messages.
    std::uint64_t least_bytes = 0;
    /// Whether the local side of a transfer must lie in one registered range too.
    bool needs_registered_buffers = false;
    /// Whether any number of ranges may come and go. If so, the heap is registered piece by piece
    /// while it is in use, and a piece that is refused is reached by messages.
    bool is_elastic = false;
  };

  virtual ~RemoteMemory() = default;
  [[nodiscard]] virtual Names names() const = 0;
  [[nodiscard]] virtual Traits traits() const { return {}; }

  /// Any thread may call these two. No peer may use a key once its range is deregistered.
  virtual Key register_memory(std::span<std::byte> memory) = 0;
  virtual void deregister_memory(std::span<std::byte> memory) = 0;
  virtual Region import_key(int pe, const Key& key) = 0;
  virtual void forget_key(Region /*region*/) {}

  /// Each starts a transfer of at most Channel::kMaxMessageBytes, in no order with the others.
  /// The local memory stays in use until a later flush of `pe` has completed.
  virtual void put(int pe, Region to, std::uint64_t offset, std::span<const std::byte> from) = 0;
  virtual void get(int pe, Region from, std::uint64_t offset, std::span<std::byte> to) = 0;
  /// Starts a flush, which completes once the earlier puts to `pe` and gets from it have.
  virtual void flush(int pe, std::uint64_t cookie) = 0;
  /// Moves data along, and appends the cookies of the flushes that have completed.
  virtual void poll(std::vector<std::uint64_t>& cookies) = 0;

  /// Collective, once no PE has anything in flight. Without it the destructor frees nothing.
  virtual void close() = 0;
};

/// A job's own part of a network. It is opened with the job's Bootstrap, of whatever kind, which
/// outlives it, and it outlives what it opens. Failures throw Error.
class Network {
 public:
  using Stop = std::function<void(const std::string& cause)>;

  virtual ~Network() = default;

  /// Collective. Each throws on every PE, saying what to change, if the network cannot serve the
  /// proxy's thread. A network that offers only messages opens no RemoteMemory.
  virtual std::unique_ptr<Channel> open_channel() = 0;
  virtual std::unique_ptr<RemoteMemory> open_remote_memory() { return nullptr; }
  /// Whether its RemoteMemory can register and transfer GPU memory. All PEs must answer alike.
  [[nodiscard]] virtual bool reaches_gpu_memory() const { return false; }

  /// What it runs on, for a line of anyshmem-info.
  [[nodiscard]] virtual std::string describe() const { return {}; }

  /// If the program shuts the network down beneath the job, its thread calls `stop` first. Once
  /// that returns, nobody may be in a call on what was opened. An empty one withdraws the last.
  virtual void before_shutdown(const Stop& /*stop*/) {}

  /// Ends the job's processes on all machines, or returns if it has no means to.
  virtual void abort(int /*status*/) {}
};

class Node;
/// The network of a job on one machine: messages through host memory. `node` must outlive it.
std::unique_ptr<Network> open_shared_memory_network(Bootstrap& bootstrap, Node& node);

}  // namespace anyshmem::detail
