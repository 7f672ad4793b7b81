// The two ends of the stream of frames between each pair of PEs. Their buffers are shared by all
// peers, so they do not grow with the job.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "transport/messages/link.hpp"
#include "transport/messages/record.hpp"

namespace anyshmem::detail::messages {

/// Gathers records into frames. A frame comes back whatever its receiver is waiting for, since an
/// Inbox never holds on to one.
class Outbox {
 public:
  explicit Outbox(Link& link);

  /// Adds a record and returns the place of its payload, or null if all frames are in use.
  [[gnu::always_inline]] std::byte* append(int pe, const Record& record) {
    const std::size_t size = size_of(record);
    Frame* frame = peers_[pe].open;
    if (frame == nullptr || frame->used + size > kFrameBytes) frame = open(pe);
    if (frame == nullptr) return nullptr;
    std::byte* const place = frame->data + frame->used;
    frame->used += size;
    return write_record(place, record);
  }

  /// Changes when append() begins a new frame.
  [[nodiscard]] std::uint32_t frames_begun(int pe) const { return peers_[pe].next_sequence; }

  [[gnu::always_inline]] void return_credit(int pe, std::uint32_t credit) {
    Peer& peer = peers_[pe];
    const bool was_little = peer.owed < kCreditWorthAFrame;
    peer.owed += credit;
    if (was_little && peer.owed >= kCreditWorthAFrame) creditors_.push_back(pe);
  }

  /// Sends every frame. The DeviceAccess must have been flushed, as it may be filling payloads.
  void send();
  void sent(std::size_t index);
  [[nodiscard]] bool idle() const {
    return vacant_.size() == frames_.size() && vacant_spares_.size() == spares_.size();
  }

 private:
  struct Frame {
    std::byte* data;
    std::size_t used = 0;
    int pe = 0;
    std::uint32_t sequence = 0;
  };

  struct Peer {
    Frame* open = nullptr;
    std::uint32_t next_sequence = 0;
    std::uint32_t owed = 0;
  };

  Frame* open(int pe);
  std::size_t take_spare();

  Link& link_;
  std::vector<Frame> frames_;
  std::vector<Frame*> vacant_;
  std::vector<Frame*> unsent_;
  std::size_t frames_in_network_ = 0;
  /// A peer that has stopped keeps the frames that were sent to it. Where that must not stop the
  /// others, half of the frames never leave: copies in these go instead. Credit bounds their
  /// number.
  std::vector<std::span<std::byte>> spares_;
  std::vector<std::size_t> vacant_spares_;
  std::vector<Peer> peers_;
  std::vector<int> creditors_;
};

/// Keeps receives posted, and puts each peer's frames back in order.
class Inbox {
 public:
  struct Frame {
    int pe;
    std::uint32_t credit;
    std::span<const std::byte> records;
  };

  explicit Inbox(Link& link);

  void received(std::size_t index, int pe, std::size_t bytes);
  /// The frame stays valid until recycle().
  std::optional<Frame> next();
  /// The DeviceAccess must have been flushed, as it may be reading payloads.
  void recycle();

 private:
  struct Arrival {
    std::size_t index;
    std::uint32_t sequence;
    Frame frame;
  };

  [[nodiscard]] std::span<std::byte> buffer(std::size_t index) const {
    return memory_.subspan(index * kFrameBytes, kFrameBytes);
  }

  Link& link_;
  std::span<std::byte> memory_;
  std::vector<Arrival> arrivals_;
  std::vector<std::size_t> used_;
  std::vector<std::uint32_t> next_sequence_;
};

}  // namespace anyshmem::detail::messages
