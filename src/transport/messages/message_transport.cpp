#include <utility>
#include <vector>

#include "transport/messages/origin.hpp"
#include "transport/messages/target.hpp"

namespace anyshmem::detail {
namespace messages {
namespace {

/// Each pass sends whatever has gathered. So a lone command leaves at once, and under load the
/// time that one frame takes to send fills the next.
class FrameTransport final : public MessageTransport {
 public:
  FrameTransport(const TransportConfig& config, Channel& channel) : link_{config, channel} {}

  bool submit(const Command& command, Waiter waiter) override {
    return origin_.submit(command, waiter);
  }

  void isolate_peers() override { link_.isolates_peers = true; }

  void serve_pieces(std::function<ExposedPiece(std::uint64_t offset)> find) override {
    link_.find_piece = std::move(find);
  }
  bool ask_for_piece(int pe, std::uint64_t offset, ExposedPiece& answer, Waiter waiter) override {
    return origin_.ask_for_piece(pe, offset, answer, waiter);
  }
  bool announce_writes(int pe) override { return origin_.announce_writes(pe); }

  bool progress() override {
    origin_.resume();
    bool moved = complete_phase();
    events_.clear();
    link_.channel.poll(events_);
    for (const Channel::Event& event : events_) dispatch(event);
    moved = target_.resume() || moved || !events_.empty();
    if (!moved) return link_.channel.has_moved();
    while (const auto frame = inbox_.next()) receive(*frame);
    complete_phase();
    return true;
  }

  [[nodiscard]] bool busy() const override {
    return !outbox_.idle() || !own_transfers_.idle() || !served_transfers_.idle();
  }

  /// A PE enters the barrier when it has had its last reply, so after it no frame is on its way.
  bool close() override {
    if (!std::exchange(closing_, true)) link_.channel.barrier(cookie_of(Owner::kBarrier, 0));
    return all_closing_ && !busy();
  }

 private:
  void dispatch(const Channel::Event& event) {
    const auto index = static_cast<std::uint32_t>(event.cookie);
    switch (static_cast<Owner>(event.cookie >> 32)) {
      case Owner::kOutbox: outbox_.sent(index); break;
      case Owner::kInbox: inbox_.received(index, event.pe, event.bytes); break;
      case Owner::kOrigin: own_transfers_.completed(index, event.bytes); break;
      case Owner::kTarget: served_transfers_.completed(index, event.bytes); break;
      case Owner::kBarrier: all_closing_ = true; break;
    }
  }

  void receive(const Inbox::Frame& frame) {
    const std::uint64_t start = link_.config.trace_clock();
    origin_.receive_credit(frame.pe, frame.credit);
    bool has_requests = false;
    for (auto rest = frame.records; !rest.empty();) {
      const std::size_t before = rest.size();
      rest = target_.serve_writes(frame.pe, rest);
      has_requests = has_requests || rest.size() != before;
      if (rest.empty()) break;
      const Record record = read_record(rest, frame.pe);
      rest = rest.subspan(size_of(record));
      if (record.kind == Kind::kReply) {
        origin_.receive_reply(frame.pe, record);
      } else {
        target_.receive(frame.pe, record);
        has_requests = true;
      }
    }
    if (has_requests) target_.end_frame(frame.pe);
    link_.config.trace("serve", frame.pe, frame.records.size(), start);
  }

  /// One flush for all that was asked of the DeviceAccess, and then all that waited for it. Returns
  /// whether that moved a large transfer on.
  bool complete_phase() {
    target_.raise_signals();
    link_.access.flush();
    origin_.access_flushed();
    target_.access_flushed();
    outbox_.send();
    inbox_.recycle();
    const bool own = own_transfers_.access_flushed();
    return served_transfers_.access_flushed() || own;
  }

  Link link_;
  Outbox outbox_{link_};
  Inbox inbox_{link_};
  Transfers own_transfers_{link_, Owner::kOrigin};
  Transfers served_transfers_{link_, Owner::kTarget};
  Origin origin_{link_, outbox_, own_transfers_};
  Target target_{link_, outbox_, served_transfers_};
  std::vector<Channel::Event> events_;
  bool closing_ = false;
  bool all_closing_ = false;
};

}  // namespace
}  // namespace messages

std::unique_ptr<MessageTransport> make_message_transport(const TransportConfig& config,
                                                         Channel& channel) {
  return std::make_unique<messages::FrameTransport>(config, channel);
}

}  // namespace anyshmem::detail
