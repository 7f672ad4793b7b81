#include "transport/rma_transport.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

#include "bootstrap/socket.hpp"

namespace anyshmem::detail {

RmaTransport::RmaTransport(const TransportConfig& config, RemoteMemory& memory, Transport& messages)
    : config_(config), memory_(memory), messages_(messages) {
  registered_.push_back(writable_bytes_of(directory_));
  for (const auto& key : config.bootstrap->allgather(memory_.register_memory(registered_[0]))) {
    peers_.emplace_back().directory_key = key;
  }
}

void RmaTransport::expose(std::uint64_t offset, std::byte* address, std::uint64_t bytes) {
  const std::scoped_lock lock(directory_mutex_);
  if (directory_.count == kMaxPieces) {
    throw Error(names_.transport, " cannot expose a heap of more than ", kMaxPieces, " pieces");
  }
  directory_.pieces[directory_.count] = {offset, bytes, memory_.register_memory({address, bytes})};
  registered_.emplace_back(address, bytes);
  // Pairs with the flush between the two gets of advance_fetch.
  std::atomic_ref(directory_.count).fetch_add(1, std::memory_order_release);
}

bool RmaTransport::submit(const Command& command, Waiter waiter) {
  if (command.opcode == Opcode::kFence) {
    ++fences_;
    return messages_.submit(command, waiter);
  }
  if (command.opcode == Opcode::kQuiet) {
    quiets_.emplace_back(transfers_started_, waiter);
    complete_transfers();
    return true;
  }

  // The only way to order a put against another, or against a message, is to wait for the first.
  Peer& peer = peers_[command.pe];
  if (std::exchange(peer.fences_seen, fences_) != fences_ || command.ordered) {
    peer.is_fenced = true;
    peer.fenced_atomic = peer.last_atomic;
  }
  if (peer.is_fenced && !drain(command.pe)) return false;
  peer.is_fenced = false;
  // Transfers by message complete as atomics do, and are counted with them.
  if (command.opcode == Opcode::kAtomic ||
      (config_.is_transient && config_.is_transient(command.offset))) {
    if (!messages_.submit(command, waiter)) return false;
    peer.last_atomic = ++atomics_sent_;
    return true;
  }
  if (is_waking_ || !confirm_atomics(peer.fenced_atomic) || !find_pieces(command)) return false;
  const Clock::time_point start = Clock::now();
  transfer(command, waiter);
  wake_if_slow(command.pe, start);
  return true;
}

bool RmaTransport::confirm_atomics(std::uint64_t number) {
  if (number > atomics_asked_ &&
      messages_.submit(bare_command(Opcode::kQuiet), {this, atomics_sent_})) {
    atomics_asked_ = atomics_sent_;
  }
  return number <= atomics_confirmed_;
}

void RmaTransport::transfer(const Command& command, Waiter waiter) {
  const bool puts = command.opcode == Opcode::kWrite || command.opcode == Opcode::kPut;
  const bool inline_data = command.opcode == Opcode::kWrite || command.opcode == Opcode::kRead;
  ReplyValue& value = add_transfer(command.pe, waiter).value;
  if (command.opcode == Opcode::kWrite) value = {command.a, command.b};
  std::span<std::byte> local(
      inline_data ? reinterpret_cast<std::byte*>(value.data()) : local_address(command),
      extent(command));

  for (std::uint64_t offset = command.offset; !local.empty();) {
    const auto& piece = *find(command.pe, offset);
    const std::uint64_t skip = offset - piece.offset;
    const auto part = local.first(
        std::min<std::uint64_t>({local.size(), piece.bytes - skip, Channel::kMaxMessageBytes}));
    const std::uint64_t start = config_.trace_clock();
    if (puts) {
      memory_.put(command.pe, piece.handle, skip, part);
    } else {
      memory_.get(command.pe, piece.handle, skip, part);
    }
    config_.trace(puts ? names_.put : names_.get, command.pe, part.size(), start);
    offset += part.size();
    local = local.subspan(part.size());
  }
  peers_[command.pe].last_offset = command.offset;
}

RmaTransport::Transfer& RmaTransport::add_transfer(int pe, Waiter waiter) {
  if (!std::exchange(peers_[pe].is_active, true)) active_.push_back(pe);
  return peers_[pe].transfers.emplace_back(Transfer{++transfers_started_, waiter, {}});
}

auto RmaTransport::find(int pe, std::uint64_t offset) const -> const Piece<RemoteMemory::Region>* {
  for (const auto& piece : peers_[pe].pieces) {
    if (offset - piece.offset < piece.bytes) return &piece;
  }
  return nullptr;
}

/// Returns whether every piece that the command touches is known, and fetches those that are not.
bool RmaTransport::find_pieces(const Command& command) {
  const std::uint64_t end = command.offset + extent(command);
  for (std::uint64_t offset = command.offset; offset < end;) {
    if (const auto* piece = find(command.pe, offset)) {
      offset = piece->offset + piece->bytes;
    } else if (drain(command.pe)) {
      advance_fetch(command.pe, offset, end - offset);
    } else {
      return false;
    }
  }
  return true;
}

/// Takes the next step of a fetch, whose last step must be complete.
void RmaTransport::advance_fetch(int pe, std::uint64_t offset, std::uint64_t bytes) {
  Peer& peer = peers_[pe];
  std::optional<Fetch>& fetch = peer.fetch;
  if (!peer.directory) peer.directory = memory_.import_key(pe, peer.directory_key);
  const std::size_t known = peer.pieces.size();
  if (!fetch) {
    fetch = Fetch{offset, bytes};
    memory_.get(pe, *peer.directory, 0, writable_bytes_of(fetch->count));
    add_transfer(pe, {});
  } else if (fetch->pieces.empty() && fetch->count > known && fetch->count <= kMaxPieces) {
    fetch->pieces.resize(fetch->count - known);
    memory_.get(pe, *peer.directory, offsetof(Directory, pieces) + known * sizeof fetch->pieces[0],
                std::as_writable_bytes(std::span(fetch->pieces)));
    add_transfer(pe, {});
  } else {
    for (const auto& piece : fetch->pieces) {
      peer.pieces.push_back({piece.offset, piece.bytes, memory_.import_key(pe, piece.handle)});
    }
    // Only the range that caused the fetch is judged: a later command may name a newer piece.
    if (find(pe, fetch->offset) == nullptr) {
      throw Error("an operation on ", describe_place(fetch->offset, fetch->bytes), " of PE ", pe,
                  " is out of bounds");
    }
    fetch.reset();
  }
}

/// A peer has at most one flush in flight, so its number serves as the cookie.
void RmaTransport::start_flush(int pe) {
  Peer& peer = peers_[pe];
  if (peer.flushing != 0 || peer.transfers.empty()) return;
  peer.flushing = peer.transfers.size();
  peer.flush_start = Clock::now();
  memory_.flush(pe, pe);
}

/// Finishes the transfers whose flushes have completed. Returns whether there were any.
bool RmaTransport::poll() {
  flushed_.clear();
  memory_.poll(flushed_);
  for (const std::uint64_t cookie : flushed_) {
    const int pe = static_cast<int>(cookie);
    Peer& peer = peers_[pe];
    for (; peer.flushing != 0; --peer.flushing, peer.transfers.pop_front()) {
      peer.transfers.front().waiter.finish(peer.transfers.front().value);
    }
    config_.trace(names_.flush, pe, 0,
                  std::chrono::nanoseconds(peer.flush_start.time_since_epoch()).count());
    wake_if_slow(pe, peer.flush_start);
  }
  return !flushed_.empty();
}

/// Returns whether all transfers with `pe` are complete, and otherwise moves them along.
bool RmaTransport::drain(int pe) {
  start_flush(pe);
  return peers_[pe].transfers.empty() || (poll() && peers_[pe].transfers.empty());
}

/// Flushes even if nobody waits, because a network may hold a put back until then. A quiet whose
/// transfers are complete goes on to wait for the atomics. Returns whether anything happened.
bool RmaTransport::complete_transfers() {
  for (const int pe : active_) start_flush(pe);
  bool moved = !active_.empty() && poll();
  std::erase_if(active_,
                [&](int pe) { return !(peers_[pe].is_active = !peers_[pe].transfers.empty()); });
  for (; !quiets_.empty(); quiets_.pop_front(), moved = true) {
    const auto holds_up = [&](int pe) {
      return peers_[pe].transfers.front().number <= quiets_.front().first;
    };
    if (std::ranges::any_of(active_, holds_up)) break;
    if (!messages_.submit(bare_command(Opcode::kQuiet), quiets_.front().second)) break;
  }
  return moved;
}

/// Without RDMA hardware a put needs the target's proxy to poll, but that proxy sees no work and
/// sleeps. A read of no bytes keeps it awake for the next puts. The read may be dropped.
void RmaTransport::wake_if_slow(int pe, Clock::time_point start) {
  // During the first fetch, no offset is known that the target would accept.
  if (Clock::now() - start < std::chrono::microseconds(150) || peers_[pe].fetch) return;
  is_waking_ = true;
  messages_.submit({Opcode::kRead, {}, 0, false, false, pe, peers_[pe].last_offset, 0, 0}, {});
}

bool RmaTransport::progress() {
  is_waking_ = false;
  const bool moved = messages_.progress();
  return complete_transfers() || moved;
}

bool RmaTransport::close() {
  if (!messages_.close()) return false;
  const std::scoped_lock lock(directory_mutex_);
  for (const std::span<std::byte> memory : registered_) memory_.deregister_memory(memory);
  memory_.close();
  return true;
}

}  // namespace anyshmem::detail
