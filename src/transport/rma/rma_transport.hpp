#pragma once

#include <deque>
#include <mutex>
#include <optional>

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
  [[nodiscard]] bool busy() const override { return !active_.empty() || messages_.busy(); }
  bool close() override;

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t kMaxPieces = 1024;

  /// A registered range of a PE's windows, as its owner publishes it or as a peer has imported it.
  template <class Handle>
  struct Piece {
    std::uint64_t offset;
    std::uint64_t bytes;
    Handle handle;
  };

  /// It only grows, and a peer fetches its new pieces when a command names an unknown offset.
  struct Directory {
    std::uint64_t count = 0;
    std::array<Piece<RemoteMemory::Key>, kMaxPieces> pieces{};
  };

  /// A fetch of a directory: first its count, and then the new pieces.
  struct Fetch {
    std::uint64_t offset;  ///< With `bytes`, the unknown range that caused it.
    std::uint64_t bytes;
    std::uint64_t count = 0;
    std::vector<Piece<RemoteMemory::Key>> pieces{};
  };

  /// The local side of a command, which stays in use until a flush completes.
  struct Transfer {
    std::uint64_t number;  ///< Transfers and atomics are each numbered from 1, over all peers.
    Waiter waiter;
    ReplyValue value;
  };

  struct Peer {
    RemoteMemory::Key directory_key{};
    std::optional<RemoteMemory::Region> directory;
    std::vector<Piece<RemoteMemory::Region>> pieces;
    std::optional<Fetch> fetch;
    std::deque<Transfer> transfers;
    std::size_t flushing = 0;  ///< How many transfers the flush in flight covers.
    Clock::time_point flush_start;
    bool is_active = false;  ///< Whether it is listed in `active_`.
    bool is_fenced = false;  ///< Whether its next command must wait for all of its transfers.
    std::uint64_t last_offset = 0;
    std::uint64_t fences_seen = 0;
    std::uint64_t last_atomic = 0;
    std::uint64_t fenced_atomic = 0;  ///< The last one that a put has to wait for.
  };

  void done(std::uint64_t token, const ReplyValue& /*value*/) override {
    atomics_confirmed_ = token;
  }
  bool confirm_atomics(std::uint64_t number);
  void transfer(const Command& command, Waiter waiter);
  Transfer& add_transfer(int pe, Waiter waiter);
  [[nodiscard]] const Piece<RemoteMemory::Region>* find(int pe, std::uint64_t offset) const;
  bool find_pieces(const Command& command);
  void advance_fetch(int pe, std::uint64_t offset, std::uint64_t bytes);
  void start_flush(int pe);
  bool poll();
  bool drain(int pe);
  bool complete_transfers();
  void wake_if_slow(int pe, Clock::time_point start);

  const TransportConfig& config_;
  RemoteMemory& memory_;
  const RemoteMemory::Names names_ = memory_.names();
  Transport& messages_;
  std::mutex directory_mutex_;
  Directory directory_;
  std::vector<std::span<std::byte>> registered_;
  std::vector<Peer> peers_;
  std::vector<int> active_;  ///< Every peer that has transfers.
  std::vector<std::uint64_t> flushed_;
  std::deque<std::pair<std::uint64_t, Waiter>> quiets_;  ///< Each with the last transfer before it.
  bool is_waking_ = false;  ///< More transfers wait until progress() has sent a wake-up message.
  std::uint64_t fences_ = 0;
  std::uint64_t transfers_started_ = 0;
  std::uint64_t atomics_sent_ = 0;
  std::uint64_t atomics_asked_ = 0;  ///< Covered by a quiet.
  std::uint64_t atomics_confirmed_ = 0;
};

}  // namespace anyshmem::detail
