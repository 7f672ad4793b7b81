#include "transport/messages/origin.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace anyshmem::detail::messages {
namespace {

/// Two such parts of a large transfer fill a frame.
constexpr std::uint64_t kPartBytes = kFrameBytes / 2 - 128;

Record record_of(Kind kind, const Command& command) {
  return {kind, command.op, command.ordered, command.offset, extent(command)};
}

}  // namespace

Origin::Origin(Link& link, Outbox& outbox, Transfers& transfers)
    : link_(link), outbox_(outbox), transfers_(transfers), peers_(link.config.n_pes) {}

bool Origin::submit_other(const Command& command, Waiter waiter) {
  switch (command.opcode) {
    case Opcode::kFence:
      ++fences_;
      waiter.finish();
      return true;
    case Opcode::kQuiet: return quiet(command.pe, waiter);
    case Opcode::kAtomic: return atomic(command, waiter);
    case Opcode::kRead: return ask(command.pe, record_of(Kind::kGet, command), waiter);
    default: break;
  }
  if (extent(command) <= kMaxPayloadBytes) return transfer_in_frame(command, waiter);
  if (link_.isolates_peers) return transfer_in_parts(command, waiter);
  bulk_ = std::make_shared<Bulk>(Bulk{command, begin(command.pe, waiter)});
  resume();
  return true;
}

inline bool Origin::transfer_in_frame(const Command& command, Waiter waiter) {
  if (command.opcode != Opcode::kGet) return put(command, waiter);
  return ask(command.pe, record_of(Kind::kGet, command), waiter, local_address(command));
}

/// A message of its own would hold one of the few Transfers at both ends, for ever if either stops.
/// The parts end in order, so the last one answers for all.
bool Origin::transfer_in_parts(const Command& command, Waiter waiter) {
  std::uint64_t& done = peers_[command.pe].bytes_in_parts;
  while (done < command.b) {
    Command part = command;
    part.ordered = command.ordered && done == 0;
    part.offset += done;
    part.a += done;
    part.b = std::min(command.b - done, kPartBytes);
    if (!transfer_in_frame(part, done + part.b == command.b ? waiter : Waiter{})) return false;
    done += part.b;
  }
  done = 0;
  return true;
}

/// Returns the place of the payload, or null for want of credit or of a frame. Inlined, the record
/// stays in registers and most of its encoding folds away.
[[gnu::always_inline]] inline std::byte* Origin::request(int pe, Record record) {
  Peer& peer = peers_[pe];
  const std::uint32_t cost = cost_of(record);
  if (peer.credit < cost + kFrameCost) return nullptr;
  // A fence costs nothing until the next request, and nothing at all for the other peers.
  record.fenced = record.fenced || peer.fences_seen != fences_;
  std::byte* const payload = outbox_.append(pe, record);
  if (payload == nullptr) return nullptr;
  peer.fences_seen = fences_;
  const std::uint32_t frame = outbox_.frames_begun(pe);
  peer.credit -= cost + (std::exchange(peer.frame_paid, frame) != frame ? kFrameCost : 0);
  if (!is_answered(record.kind) && !std::exchange(peer.unconfirmed, true) &&
      !std::exchange(peer.is_listed, true)) {
    unconfirmed_.push_back(pe);
  }
  return payload;
}

bool Origin::ask(int pe, const Record& record, Waiter waiter, std::byte* to) {
  std::byte* const payload = request(pe, record);
  if (payload == nullptr) return false;
  if (payload_bytes(record) != 0) std::memcpy(payload, record.payload, payload_bytes(record));
  peers_[pe].expected.push_back({begin(pe, waiter), to, reply_to(record).bytes, record.kind});
  return true;
}

bool Origin::ask_for_piece(int pe, std::uint64_t offset, ExposedPiece& answer, Waiter waiter) {
  return resume() && ask(pe, {.kind = Kind::kPiece, .offset = offset, .bytes = sizeof answer},
                         waiter, reinterpret_cast<std::byte*>(&answer));
}

bool Origin::announce_writes(int pe) {
  return resume() && request(pe, {Kind::kWritten}) != nullptr;
}

bool Origin::write(const Command& command) {
  std::byte* const payload =
      request(command.pe, {Kind::kPut, {}, command.ordered, command.offset, command.bytes});
  if (payload == nullptr) return false;
  std::memcpy(payload, &command.a, kWord);
  if (command.bytes > kWord) std::memcpy(payload + kWord, &command.b, kWord);
  return true;
}

bool Origin::put(const Command& command, Waiter waiter) {
  std::byte* const payload = request(command.pe, record_of(Kind::kPut, command));
  if (payload == nullptr) return false;
  link_.access->copy(payload, local_address(command), command.b);
  if (waiter) copying_.push_back(begin(command.pe, waiter));
  return true;
}

bool Origin::atomic(const Command& command, Waiter waiter) {
  const ReplyValue operands{command.a, command.b};
  Record record = record_of(waiter ? Kind::kFetchAtomic : Kind::kAtomic, command);
  record.payload = reinterpret_cast<const std::byte*>(operands.data());
  if (waiter) return ask(command.pe, record, waiter);
  if (std::exchange(record.fenced, false)) record.kind = Kind::kSignal;
  std::byte* const payload = request(command.pe, record);
  if (payload != nullptr) std::memcpy(payload, record.payload, payload_bytes(record));
  return payload != nullptr;
}

/// Makes sure that some reply will account for every request to the PE so far.
bool Origin::confirm(int pe) {
  if (peers_[pe].unconfirmed && !ask(pe, {Kind::kFlush}, {})) return false;
  peers_[pe].unconfirmed = false;
  return true;
}

bool Origin::quiet(int pe, Waiter waiter) {
  if (pe >= 0) {
    if (!confirm(pe)) return false;
    peers_[pe].epochs.quiet(waiter);
    return true;
  }
  for (; !unconfirmed_.empty(); unconfirmed_.pop_back()) {
    if (!confirm(unconfirmed_.back())) return false;
    peers_[unconfirmed_.back()].is_listed = false;
  }
  epochs_.quiet(waiter);
  return true;
}

bool Origin::resume() {
  while (bulk_ && !transfers_.full()) {
    Command& rest = bulk_->rest;
    const bool puts = rest.opcode == Opcode::kPut;
    Record record = record_of(puts ? Kind::kBulkPut : Kind::kBulkGet, rest);
    record.bytes = std::min(record.bytes, transfers_.max_bytes());
    if (request(rest.pe, record) == nullptr) break;

    const std::span part(local_address(rest), record.bytes);
    ++bulk_->parts_in_flight;
    const auto done = [this, bulk = bulk_] {
      if (--bulk->parts_in_flight == 0 && bulk->rest.b == 0) end(bulk->pending);
    };
    if (puts) {
      transfers_.send(rest.pe, kPutTag, part, done);
    } else {
      transfers_.receive(rest.pe, kGetTag, part, done);
    }
    rest.ordered = false;
    rest.offset += part.size();
    rest.a += part.size();
    rest.b -= part.size();
    if (rest.b == 0) bulk_.reset();
  }
  return !bulk_;
}

void Origin::receive_credit(int pe, std::uint32_t credit) {
  if (credit > kCredit - peers_[pe].credit) malformed(pe, "it returns credit that it never had");
  peers_[pe].credit += credit;
}

void Origin::receive_reply(int pe, const Record& reply) {
  std::deque<Expected>& queue = peers_[pe].expected;
  if (queue.empty() || queue.front().bytes != reply.bytes) malformed(pe, "a reply fits no request");
  const Expected expected = queue.front();
  queue.pop_front();
  if (expected.request == Kind::kPiece) {
    std::memcpy(expected.to, reply.payload, reply.bytes);
    return end(expected.pending);
  }
  if (expected.to != nullptr) {
    link_.access->copy(expected.to, reply.payload, reply.bytes);
    copying_.push_back(expected.pending);
    return;
  }
  ReplyValue value{};
  std::memcpy(value.data(), reply.payload, reply.bytes);
  end(expected.pending, value);
}

void Origin::access_flushed() {
  for (const Pending& pending : copying_) end(pending);
  copying_.clear();
}

Origin::Pending Origin::begin(int pe, Waiter waiter) {
  return {waiter, pe, epochs_.begin(), peers_[pe].epochs.begin()};
}

void Origin::end(const Pending& pending, const ReplyValue& value) {
  pending.waiter.finish(value);
  peers_[pending.pe].epochs.end(pending.peer_epoch);
  epochs_.end(pending.epoch);
}

}  // namespace anyshmem::detail::messages
