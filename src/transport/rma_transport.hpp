#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <mutex>
#include <vector>

#include "transport/transport.hpp"

namespace anyshmem::detail {

/// Puts and gets straight into a peer's memory. Atomics go by message: the network's own would not
/// be atomic against those of the target's node.
class RmaTransport final : public Transport, Listener {
 public:
  /// Collective.
  RmaTransport(const TransportConfig& config, RemoteMemory& memory, Transport& messages);

  /// Any thread may call it.
  void expose(std::uint64_t offset, std::byte* address, std::uint64_t bytes);

  bool submit(const Command& command, Waiter waiter) override;
  bool progress() override;
  [[nodiscard]] bool busy() const override { return messages_.busy(); }
  bool close() override;

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t kMaxPieces = 1024;

  struct Piece {
    std::uint64_t offset;
    std::uint64_t bytes;
    std::uintptr_t address;
  };

  /// Where a PE's windows lie. It only grows, and peers fetch it when they meet a new offset.
  struct Directory {
    std::uint64_t count = 0;
    std::array<Piece, kMaxPieces> pieces{};
  };

  struct Peer {
    std::uintptr_t directory = 0;
    std::vector<Piece> pieces;
    bool unflushed = false;
    std::uint64_t last_offset = 0;
    std::uint64_t fences_seen = 0;
    std::uint64_t last_atomic = 0;    ///< Atomics are numbered from 1, over all peers.
    std::uint64_t fenced_atomic = 0;  ///< The last one that a put has to wait for.
  };

  /// The local side of a command, which stays in use until the flush.
  struct Unflushed {
    Waiter waiter;
    ReplyValue value;
  };

  void done(std::uint64_t token, const ReplyValue& value) override;
  bool confirm_atomics(std::uint64_t number);
  void transfer(const Command& command, Waiter waiter);
  const Piece& find(int pe, std::uint64_t offset, std::uint64_t bytes);
  void fetch_directory(int pe);
  void flush(int pe);
  void rouse_if_slow(int pe, Clock::time_point start);
  void complete_phase();

  const TransportConfig& config_;
  RemoteMemory& memory_;
  Transport& messages_;
  std::mutex directory_mutex_;
  Directory directory_;
  std::vector<Peer> peers_;
  std::vector<int> unflushed_peers_;
  std::deque<Unflushed> unflushed_;
  bool rousing_ = false;  ///< More puts wait until progress() has sent that message.
  std::uint64_t fences_ = 0;
  std::uint64_t atomics_sent_ = 0;
  std::uint64_t atomics_asked_ = 0;  ///< Covered by a quiet.
  std::uint64_t atomics_confirmed_ = 0;
};

}  // namespace anyshmem::detail
