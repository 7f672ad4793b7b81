#include "transport/rma/rma_transport.hpp"

#include <algorithm>
#include <utility>

namespace anyshmem::detail {
namespace {

/// Without RDMA hardware a put needs the target's proxy to poll, but that proxy may see no work and
/// sleep. After a step that was this slow, a message keeps it awake for the next ones.
constexpr std::chrono::microseconds kSlowStep{150};

bool has_inline_data(const Command& command) {
  return command.opcode == Opcode::kWrite || command.opcode == Opcode::kRead;
}

}  // namespace

RmaTransport::RmaTransport(const TransportConfig& config, RemoteMemory& memory,
                           MessageTransport& messages)
    : config_(config), memory_(memory), messages_(messages), peers_(config.n_pes) {
  messages.serve_pieces([this](std::uint64_t offset) { return exposed_.piece_at(offset); });
}

bool RmaTransport::submit(const Command& command, Waiter waiter) {
  if (command.opcode == Opcode::kFence) {
    ++fences_;
    return messages_.submit(command, waiter);
  }
  if (!names_pe(command)) {
    quiets_.emplace_back(commands_, waiter);
    pass_on_quiets();
    return true;
  }

  Peer& peer = peers_[command.pe];
  const bool follows_fence = peer.fences_seen != fences_;
  const Start start = peer.held.empty() && is_for_messages(command)
                          ? send(command, waiter, follows_fence)
                          : Start::kMustWait;
  if (start == Start::kNoRoom || (start == Start::kMustWait && !may_hold(command))) return false;
  peer.fences_seen = fences_;
  if (start == Start::kDone) return true;
  peer.held.push_back({command, waiter, ++commands_, follows_fence});
  ++held_;
  activate(command.pe);
  if (peer.held.size() == 1) start_held(command.pe);
  return true;
}

bool RmaTransport::is_for_messages(const Command& command) const {
  return extent(command) < traits_.least_bytes || command.opcode == Opcode::kAtomic ||
         command.opcode == Opcode::kQuiet ||
         (config_.is_never_exposed && config_.is_never_exposed(command.offset));
}

bool RmaTransport::may_hold(const Command& command) const {
  if (!isolates_peers_) return held_ < kMostHeld;
  return peers_[command.pe].held.empty() && !is_for_messages(command);
}

RmaTransport::Route RmaTransport::find_route(const Command& command) {
  if (is_for_messages(command)) return Route::kMessage;
  if (traits_.needs_registered_buffers) {
    if (has_inline_data(command)) return Route::kMessage;
    for (std::uint64_t at = 0, run = 0; at < command.b; at += run) {
      run = exposed_.bytes_from(local_address(command) + at);
      if (run == 0) return Route::kMessage;
    }
  }
  keys_.follow(exposed_);
  switch (keys_.covers(command.pe, command.offset, extent(command))) {
    case PeerKeys::Answer::kExposed: return Route::kRma;
    case PeerKeys::Answer::kNotExposed: return Route::kMessage;  // The target checks the bounds.
    case PeerKeys::Answer::kAskAgain: break;
  }
  return Route::kUnknown;
}

RmaTransport::Start RmaTransport::send(const Command& command, Waiter waiter, bool follows_fence) {
  Peer& peer = peers_[command.pe];
  const bool is_quiet = command.opcode == Opcode::kQuiet;
  if ((follows_fence || command.ordered || is_quiet) && !peer.transfers.empty()) {
    return Start::kMustWait;
  }
  // A message that was held may have left after the fence itself was passed on.
  if (follows_fence && peer.has_sent_late) {
    if (!messages_.submit(bare_command(Opcode::kFence), {})) return Start::kNoRoom;
    peer.has_sent_late = false;
  }
  if (!messages_.submit(command, waiter)) return Start::kNoRoom;
  if (follows_fence) peer.fenced = peer.sent;
  if (!is_quiet) ++peer.sent;
  return Start::kDone;
}

/// Returns whether it has started the first command that is held for the PE.
bool RmaTransport::start_held(int pe) {
  Peer& peer = peers_[pe];
  const Held& held = peer.held.front();
  if (peer.route != Route::kMessage) peer.route = find_route(held.command);
  if (peer.route == Route::kUnknown) return false;
  if (peer.route == Route::kMessage) {
    if (send(held.command, held.waiter, held.follows_fence) != Start::kDone) return false;
    peer.has_sent_late = true;
  } else {
    if ((held.follows_fence || held.command.ordered) && !peer.transfers.empty()) return false;
    if (held.follows_fence) peer.fenced = peer.sent;
    if (is_waking_ || !confirm(pe, held.command.ordered ? peer.sent : peer.fenced)) return false;
    transfer(held);
  }
  peer.route = Route::kUnknown;
  peer.held.pop_front();
  --held_;
  return true;
}

/// Returns whether a message to the PE is known to be complete, and otherwise asks.
bool RmaTransport::confirm(int pe, std::uint64_t message) {
  Peer& peer = peers_[pe];
  if (message > peer.confirmed && peer.asked == peer.confirmed) {
    peer.asked = peer.sent;
    const Waiter waiter{this, static_cast<std::uint64_t>(pe)};
    if (!messages_.submit(bare_command(Opcode::kQuiet, pe), waiter)) peer.asked = peer.confirmed;
  }
  return message <= peer.confirmed;
}

/// Splits the transfer wherever a piece ends on either side, since each has its own key.
void RmaTransport::transfer(const Held& held) {
  const Command& command = held.command;
  const bool puts = command.opcode == Opcode::kWrite || command.opcode == Opcode::kPut;
  ReplyValue& value =
      peers_[command.pe].transfers.emplace_back(Transfer{held.number, held.waiter, puts, {}}).value;
  if (command.opcode == Opcode::kWrite) value = {command.a, command.b};
  std::span<std::byte> local(has_inline_data(command) ? reinterpret_cast<std::byte*>(value.data())
                                                      : local_address(command),
                             extent(command));

  const Clock::time_point began = Clock::now();
  for (std::uint64_t offset = command.offset; !local.empty();) {
    const PeerKeys::Piece& piece = *keys_.find(command.pe, offset);
    const std::uint64_t skip = offset - piece.offset;
    const std::uint64_t here =
        traits_.needs_registered_buffers ? exposed_.bytes_from(local.data()) : local.size();
    if (here == 0) throw Error("the buffer of a transfer with PE ", command.pe, " has been freed");
    const auto part = local.first(std::min<std::uint64_t>(
        {local.size(), here, piece.bytes - skip, Channel::kMaxMessageBytes}));
    const std::uint64_t start = config_.trace_clock();
    if (puts) {
      memory_.put(command.pe, piece.region, skip, part);
    } else {
      memory_.get(command.pe, piece.region, skip, part);
    }
    config_.trace(puts ? names_.put : names_.get, command.pe, part.size(), start);
    offset += part.size();
    local = local.subspan(part.size());
  }
  if (Clock::now() - began >= kSlowStep) is_waking_ = messages_.announce_writes(command.pe);
}

void RmaTransport::activate(int pe) {
  if (!std::exchange(peers_[pe].is_active, true)) active_.push_back(pe);
}

/// Finishes the transfers whose flush has completed. Returns false if that has to wait.
bool RmaTransport::retire(int pe) {
  Peer& peer = peers_[pe];
  const auto flushed = std::ranges::subrange(
      peer.transfers.begin(), peer.transfers.begin() + std::ptrdiff_t(peer.flushing));
  // A running kernel may not yet see what a card has written to its GPU.
  const bool on_gpu = !config_.access->is_host();
  if (on_gpu && std::ranges::any_of(flushed, &Transfer::puts)) {
    if (!messages_.announce_writes(pe)) return false;
    ++peer.sent;
  } else if (Clock::now() - peer.flush_start >= kSlowStep) {
    messages_.announce_writes(pe);  // It only wakes the target, and so may be dropped.
  }
  if (on_gpu && !std::ranges::all_of(flushed, &Transfer::puts)) {
    config_.access->flush_network_writes();
  }
  for (; peer.flushing != 0; --peer.flushing, peer.transfers.pop_front()) {
    peer.transfers.front().waiter.finish(peer.transfers.front().value);
  }
  peer.is_flushed = false;
  config_.trace(names_.flush, pe, 0,
                std::chrono::nanoseconds(peer.flush_start.time_since_epoch()).count());
  return true;
}

/// Flushes even if nobody waits, because a network may hold a put back until then. A peer has at
/// most one flush in flight, so its number serves as the cookie. Returns whether anything happened.
bool RmaTransport::advance() {
  if (active_.empty()) return false;
  for (const int pe : active_) {
    Peer& peer = peers_[pe];
    if (peer.flushing != 0 || peer.transfers.empty()) continue;
    peer.flushing = peer.transfers.size();
    peer.flush_start = Clock::now();
    memory_.flush(pe, pe);
  }
  flushed_.clear();
  memory_.poll(flushed_);
  for (const std::uint64_t pe : flushed_) peers_[pe].is_flushed = true;

  bool moved = false;
  std::erase_if(active_, [&](int pe) {
    Peer& peer = peers_[pe];
    if (peer.is_flushed && retire(pe)) moved = true;
    while (!peer.held.empty() && start_held(pe)) moved = true;
    peer.is_active = !peer.transfers.empty() || !peer.held.empty();
    return !peer.is_active;
  });
  return moved;
}

/// A quiet whose transfers are complete, and whose held commands have left, goes on to wait for the
/// messages. Returns whether any did.
bool RmaTransport::pass_on_quiets() {
  bool moved = false;
  for (; !quiets_.empty(); quiets_.pop_front(), moved = true) {
    const auto holds_up = [&, last = quiets_.front().first](int pe) {
      const Peer& peer = peers_[pe];
      return (!peer.transfers.empty() && peer.transfers.front().number <= last) ||
             (!peer.held.empty() && peer.held.front().number <= last);
    };
    if (std::ranges::any_of(active_, holds_up)) break;
    if (!messages_.submit(bare_command(Opcode::kQuiet), quiets_.front().second)) break;
  }
  return moved;
}

bool RmaTransport::progress() {
  // A wake-up message must leave before the network is asked to wait for its target again.
  const bool woke = std::exchange(is_waking_, false) && messages_.progress();
  const bool advanced = advance();
  const bool passed = pass_on_quiets();
  return messages_.progress() || woke || advanced || passed;
}

bool RmaTransport::close() {
  if (!messages_.close()) return false;
  exposed_.clear();
  memory_.close();
  return true;
}

}  // namespace anyshmem::detail
