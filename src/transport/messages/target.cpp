#include "transport/messages/target.hpp"

#include <algorithm>
#include <cstring>

namespace anyshmem::detail::messages {
namespace {

Atomic atomic_of(const Record& request) {
  ReplyValue operands{};
  std::memcpy(operands.data(), request.payload, payload_bytes(request));
  return {request.op, static_cast<std::uint8_t>(request.bytes), is_answered(request.kind),
          operands[0], operands[1]};
}

[[noreturn]] void out_of_bounds(int pe, std::uint64_t offset, std::uint64_t bytes) {
  throw Error("an operation of PE ", pe, " on ", describe_place(offset, bytes),
              " is out of bounds");
}

}  // namespace

Target::Target(Link& link, Outbox& outbox, Transfers& transfers)
    : link_(link), outbox_(outbox), transfers_(transfers), peers_(link.config.n_pes) {}

std::span<const std::byte> Target::serve_writes(int pe, std::span<const std::byte> records) {
  if (peers_[pe].backlog_cost != 0) return records;
  std::uint32_t cost = 0;
  while (!records.empty()) {
    const Record request = read_record(records, pe);
    if (request.kind != Kind::kPut || request.bytes > kInlineBytes || request.fenced) break;
    link_.access->write(locate(pe, request.offset, request.bytes), request.payload, request.bytes);
    cost += cost_of(request);
    records = records.subspan(size_of(request));
  }
  outbox_.return_credit(pe, cost);
  return records;
}

void Target::receive(int pe, const Record& request) {
  Peer& peer = peers_[pe];
  if (peer.backlog_cost == 0 && serve(pe, request)) return;
  peer.backlog_cost += cost_of(request);
  if (peer.backlog_cost > kCredit) malformed(pe, "it has overrun its credit");
  const std::size_t at = set_aside_.size();
  set_aside_.resize(at + size_of(request));
  std::copy_n(request.payload, payload_bytes(request), write_record(&set_aside_[at], request));
}

void Target::end_frame(int pe) {
  if (set_aside_.empty()) return outbox_.return_credit(pe, kFrameCost);
  Peer& peer = peers_[pe];
  if (peer.backlog.empty()) waiting_.push_back(pe);
  peer.backlog.push_back({set_aside_});
  set_aside_.clear();
}

bool Target::resume() {
  if (waiting_.empty()) return false;
  bool served = false;
  std::erase_if(waiting_, [&](int pe) {
    served = resume(pe) || served;
    return peers_[pe].backlog.empty();
  });
  // The next buffer to come free should go to another peer.
  if (served && !waiting_.empty())
    std::rotate(waiting_.begin(), waiting_.begin() + 1, waiting_.end());
  return served;
}

bool Target::resume(int pe) {
  Peer& peer = peers_[pe];
  const std::size_t cost_before = peer.backlog_cost;
  while (!peer.backlog.empty()) {
    Backlog& frame = peer.backlog.front();
    const Record request = read_record(std::span(frame.records).subspan(frame.next), pe);
    if (!serve(pe, request)) break;
    peer.backlog_cost -= cost_of(request);
    frame.next += size_of(request);
    if (frame.next == frame.records.size()) {
      served_.splice(served_.end(), peer.backlog, peer.backlog.begin());
      outbox_.return_credit(pe, kFrameCost);
    }
  }
  return peer.backlog_cost != cost_before;
}

void Target::raise_signals() {
  for (const Signal& signal : signals_) {
    link_.access.fence();
    link_.access->atomic(signal.place, signal.atomic, nullptr);
  }
  signals_.clear();
}

inline std::byte* Target::locate(int pe, std::uint64_t offset, std::uint64_t bytes) const {
  std::byte* const place = link_.config.locate(link_.config.my_pe, offset, bytes);
  if (place == nullptr) out_of_bounds(pe, offset, bytes);
  return place;
}

/// Returns false, having done nothing, if the request must wait.
bool Target::serve(int pe, const Record& request) {
  Peer& peer = peers_[pe];
  const bool follows =
      request.fenced || request.kind == Kind::kSignal || request.kind == Kind::kFlush;
  if (follows && peer.puts_arriving != 0) return false;
  if (is_bulk(request.kind) && transfers_.full()) return false;
  std::byte* const place =
      touches_memory(request.kind) ? locate(pe, request.offset, request.bytes) : nullptr;
  std::byte* reply = nullptr;
  if (is_answered(request.kind)) {
    // It leaves after the DeviceAccess's next flush, which is all that a kFlush asks.
    reply = outbox_.append(pe, reply_to(request));
    if (reply == nullptr) return false;
  }

  AccessBatch& access = link_.access;
  if (request.fenced) {
    raise_signals();
    access.fence();
  }
  switch (request.kind) {
    case Kind::kPut:
      if (request.bytes <= kInlineBytes) {
        access->write(place, request.payload, request.bytes);
      } else {
        access->copy(place, request.payload, request.bytes);
      }
      break;
    case Kind::kGet: access->copy(reply, place, request.bytes); break;
    case Kind::kBulkPut:
      ++peer.puts_arriving;
      transfers_.receive(pe, kPutTag, {place, request.bytes}, [&peer] { --peer.puts_arriving; });
      break;
    case Kind::kBulkGet: transfers_.send(pe, kGetTag, {place, request.bytes}, [] {}); break;
    case Kind::kAtomic:
    case Kind::kFetchAtomic:
      raise_signals();  // One of them may be on this address.
      access->atomic(place, atomic_of(request), reinterpret_cast<std::uint64_t*>(reply));
      break;
    case Kind::kSignal: signals_.push_back({place, atomic_of(request)}); break;
    case Kind::kPiece: {
      const auto piece = link_.find_piece ? link_.find_piece(request.offset) : ExposedPiece{};
      std::copy_n(reinterpret_cast<const std::byte*>(&piece), sizeof piece, reply);
      break;
    }
    case Kind::kWritten: link_.config.access->flush_network_writes(); break;
    default: break;
  }
  outbox_.return_credit(pe, cost_of(request));
  return true;
}

}  // namespace anyshmem::detail::messages
