#include "transport/messages/frames.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace anyshmem::detail::messages {
namespace {

constexpr std::size_t kOutgoingFrames = 96;
constexpr std::size_t kIncomingFrames = 16;

}  // namespace

Outbox::Outbox(Link& link) : link_(link), peers_(link.config.n_pes) {
  const std::span<std::byte> memory = link.allocate(kOutgoingFrames * kFrameBytes);
  for (std::size_t i = 0; i < kOutgoingFrames; ++i) frames_.push_back({&memory[i * kFrameBytes]});
  for (Frame& frame : frames_) vacant_.push_back(&frame);
}

Outbox::Frame* Outbox::open(int pe) {
  if (vacant_.empty()) return nullptr;
  Frame* const frame = vacant_.back();
  vacant_.pop_back();
  *frame = {frame->data, sizeof(FrameHeader), pe, peers_[pe].next_sequence++};
  unsent_.push_back(frame);
  return peers_[pe].open = frame;
}

void Outbox::send() {
  std::erase_if(creditors_, [&](int pe) {
    const Peer& peer = peers_[pe];
    return peer.owed < kCreditWorthAFrame || peer.open != nullptr || open(pe) != nullptr;
  });
  for (Frame* const frame : unsent_) {
    const std::uint64_t start = link_.config.trace_clock();
    Peer& peer = peers_[frame->pe];
    peer.open = nullptr;
    // All that is owed, so that no frame follows a PE's last reply: close() relies on it.
    const FrameHeader header{frame->sequence, std::exchange(peer.owed, 0)};
    std::memcpy(frame->data, &header, sizeof header);
    std::byte* data = frame->data;
    std::size_t index = frame - frames_.data();
    if (link_.isolates_peers && frames_in_network_ >= kOutgoingFrames / 2) {
      const std::size_t spare = take_spare();
      data = static_cast<std::byte*>(std::memcpy(spares_[spare].data(), data, frame->used));
      index = kOutgoingFrames + spare;
      vacant_.push_back(frame);
    } else {
      ++frames_in_network_;
    }
    link_.channel.send(frame->pe, kFrameTag, {data, frame->used}, cookie_of(Owner::kOutbox, index));
    link_.config.trace("send", frame->pe, frame->used, start);
  }
  unsent_.clear();
}

std::size_t Outbox::take_spare() {
  if (vacant_spares_.empty()) {
    spares_.push_back(link_.channel.allocate(kFrameBytes));
    return spares_.size() - 1;
  }
  const std::size_t spare = vacant_spares_.back();
  vacant_spares_.pop_back();
  return spare;
}

void Outbox::sent(std::size_t index) {
  if (index >= kOutgoingFrames) return vacant_spares_.push_back(index - kOutgoingFrames);
  --frames_in_network_;
  vacant_.push_back(&frames_[index]);
}

Inbox::Inbox(Link& link)
    : link_(link),
      memory_(link.allocate(kIncomingFrames * kFrameBytes)),
      next_sequence_(link.config.n_pes) {
  for (std::size_t i = 0; i < kIncomingFrames; ++i) used_.push_back(i);
  recycle();
}

void Inbox::received(std::size_t index, int pe, std::size_t bytes) {
  const std::span<const std::byte> data = buffer(index).first(bytes);
  FrameHeader header{};
  if (bytes < sizeof header) malformed(pe, "a frame has no header");
  std::memcpy(&header, data.data(), sizeof header);
  // A frame can only overtake those that hold the other buffers.
  if (header.sequence - next_sequence_[pe] >= kIncomingFrames) {
    malformed(pe, "a frame is out of sequence");
  }
  arrivals_.push_back({index, header.sequence, {pe, header.credit, data.subspan(sizeof header)}});
}

std::optional<Inbox::Frame> Inbox::next() {
  const auto arrival = std::ranges::find_if(
      arrivals_, [&](const Arrival& a) { return a.sequence == next_sequence_[a.frame.pe]; });
  if (arrival == arrivals_.end()) return std::nullopt;
  const Frame frame = arrival->frame;
  ++next_sequence_[frame.pe];
  used_.push_back(arrival->index);
  arrivals_.erase(arrival);
  return frame;
}

void Inbox::recycle() {
  for (const std::size_t index : used_) {
    link_.channel.receive(Channel::kAnyPe, kFrameTag, buffer(index),
                          cookie_of(Owner::kInbox, index));
  }
  used_.clear();
}

}  // namespace anyshmem::detail::messages
