// What the library needs of a network. MPI provides it, as a plug-in; UCX or libfabric could.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "config/settings.hpp"

namespace anyshmem::detail {

/// Messages between host memories. No call blocks, and one thread uses it at a time.
///
/// Messages with the same sender, receiver and tag meet their receives in the order in which both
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
};

/// Host memory that peers read and write by its address, with no call by its owner. Where the
/// hardware cannot do that, it happens while the owner polls a Channel.
class RemoteMemory {
 public:
  virtual ~RemoteMemory() = default;

  /// Opens memory to the peers. Unlike the rest, any thread may call it at any time.
  virtual void attach(std::span<std::byte> memory) = 0;

  /// The local memory stays in use until flush(pe). At most Channel::kMaxMessageBytes.
  virtual void put(int pe, std::uintptr_t to, std::span<const std::byte> from) = 0;
  virtual void get(int pe, std::uintptr_t from, std::span<std::byte> to) = 0;
  /// Blocks until the puts to `pe` and the gets from it are complete.
  virtual void flush(int pe) = 0;

  /// Collective, once no PE has anything in flight. Without it the destructor frees nothing.
  virtual void close() = 0;
};

/// A job's own part of the network. It outlives what it opens. Failures throw Error.
class Network {
 public:
  virtual ~Network() = default;

  virtual Bootstrap& bootstrap() = 0;

  /// Collective. Each throws on every PE, saying what to change, if the network cannot serve a
  /// thread of ours.
  virtual std::unique_ptr<Channel> open_channel() = 0;
  virtual std::unique_ptr<RemoteMemory> open_remote_memory() = 0;

  /// If the program shuts the network down beneath the job, its thread calls `stop` first. Once
  /// that returns, nobody may be in a call on what was opened. An empty one withdraws the last.
  virtual void before_shutdown(const std::function<void()>& /*stop*/) {}

  /// Ends the job's processes on all nodes.
  [[noreturn]] virtual void abort(int status) = 0;
};

/// Collective over `comm`, which points at an MPI_Comm. Null, or MPI_COMM_NULL, means the world.
///
/// Starts MPI unless the program has, and then finalizes it when the process exits with status 0
/// and every Network is gone.
std::unique_ptr<Network> open_mpi(const void* comm, const Settings& settings,
                                  const StallReport& stall);

/// For a job whose PEs met some other way: MPI's world, numbered as the job is. Throws unless the
/// world has just `n_pes` processes.
std::unique_ptr<Network> open_mpi_for_job(int my_pe, int n_pes, const Settings& settings,
                                          const StallReport& stall);

/// Whether the processes of this launch find each other through MPI. A step of Slurm on one machine
/// does without, if it has no PMI server or this installation has no plug-in.
bool meets_by_mpi(const Launch& launch, const Settings& settings);

/// Whether this process has started MPI and not finalized it. Loads nothing.
bool mpi_is_initialized();
/// The same, even if it has finalized it since.
bool mpi_was_started();

}  // namespace anyshmem::detail
