#include "transport/rma_transport.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

namespace anyshmem::detail {

RmaTransport::RmaTransport(const TransportConfig& config, RemoteMemory& memory, Transport& messages)
    : config_(config), memory_(memory), messages_(messages) {
  memory_.attach(std::as_writable_bytes(std::span(&directory_, 1)));
  Bootstrap& bootstrap = config.network->bootstrap();
  for (const auto address : bootstrap.allgather(reinterpret_cast<std::uintptr_t>(&directory_))) {
    peers_.emplace_back().directory = address;
  }
}

void RmaTransport::expose(std::uint64_t offset, std::byte* address, std::uint64_t bytes) {
  const std::scoped_lock lock(directory_mutex_);
  if (directory_.count == kMaxPieces) {
    throw Error("mpi-rma cannot expose a heap of more than ", kMaxPieces, " pieces");
  }
  memory_.attach({address, bytes});
  directory_.pieces[directory_.count] = {offset, bytes, reinterpret_cast<std::uintptr_t>(address)};
  // Pairs with the flush between the two gets of fetch_directory.
  std::atomic_ref(directory_.count).fetch_add(1, std::memory_order_release);
}

bool RmaTransport::submit(const Command& command, Waiter waiter) {
  if (command.opcode == Opcode::kFence) ++fences_;
  if (command.opcode == Opcode::kQuiet) complete_phase();
  if (command.opcode == Opcode::kFence || command.opcode == Opcode::kQuiet) {
    return messages_.submit(command, waiter);
  }

  // Nothing orders a put against another, or against a message, but waiting for the earlier one.
  Peer& peer = peers_[command.pe];
  if (std::exchange(peer.fences_seen, fences_) != fences_ || command.ordered) {
    flush(command.pe);
    peer.fenced_atomic = peer.last_atomic;
  }
  if (command.opcode == Opcode::kAtomic) {
    if (!messages_.submit(command, waiter)) return false;
    peer.last_atomic = ++atomics_sent_;
    return true;
  }
  if (rousing_ || !confirm_atomics(peer.fenced_atomic)) return false;
  const Clock::time_point start = Clock::now();
  transfer(command, waiter);
  rouse_if_slow(command.pe, start);
  return true;
}

bool RmaTransport::confirm_atomics(std::uint64_t number) {
  if (number > atomics_asked_ &&
      messages_.submit(bare_command(Opcode::kQuiet), {this, atomics_sent_})) {
    atomics_asked_ = atomics_sent_;
  }
  return number <= atomics_confirmed_;
}

void RmaTransport::done(std::uint64_t token, const ReplyValue& /*value*/) {
  atomics_confirmed_ = token;
}

void RmaTransport::transfer(const Command& command, Waiter waiter) {
  const bool puts = command.opcode == Opcode::kWrite || command.opcode == Opcode::kPut;
  const bool inline_data = command.opcode == Opcode::kWrite || command.opcode == Opcode::kRead;
  ReplyValue& value = unflushed_.emplace_back(Unflushed{waiter, {}}).value;
  if (command.opcode == Opcode::kWrite) value = {command.a, command.b};
  std::span<std::byte> local(
      inline_data ? reinterpret_cast<std::byte*>(value.data()) : local_address(command),
      extent(command));

  for (std::uint64_t offset = command.offset; !local.empty();) {
    const Piece& piece = find(command.pe, offset, local.size());
    const std::uint64_t skip = offset - piece.offset;
    const auto part = local.first(
        std::min<std::uint64_t>({local.size(), piece.bytes - skip, Channel::kMaxMessageBytes}));
    const std::uint64_t start = config_.trace_clock();
    if (puts) {
      memory_.put(command.pe, piece.address + skip, part);
    } else {
      memory_.get(command.pe, piece.address + skip, part);
    }
    config_.trace(puts ? "MPI put" : "MPI get", command.pe, part.size(), start);
    offset += part.size();
    local = local.subspan(part.size());
  }
  Peer& peer = peers_[command.pe];
  peer.last_offset = command.offset;
  if (!std::exchange(peer.unflushed, true)) unflushed_peers_.push_back(command.pe);
}

const RmaTransport::Piece& RmaTransport::find(int pe, std::uint64_t offset, std::uint64_t bytes) {
  for (const bool fetch : {false, true}) {
    if (fetch) fetch_directory(pe);
    for (const Piece& piece : peers_[pe].pieces) {
      if (offset - piece.offset < piece.bytes) return piece;
    }
  }
  throw Error("an operation on ", describe_place(offset, bytes), " of PE ", pe,
              " is out of bounds");
}

void RmaTransport::fetch_directory(int pe) {
  Peer& peer = peers_[pe];
  std::uint64_t count = 0;
  memory_.get(pe, peer.directory, std::as_writable_bytes(std::span(&count, 1)));
  memory_.flush(pe);
  peer.pieces.resize(std::min<std::uint64_t>(count, kMaxPieces));
  memory_.get(pe, peer.directory + offsetof(Directory, pieces),
              std::as_writable_bytes(std::span(peer.pieces)));
  memory_.flush(pe);
}

void RmaTransport::flush(int pe) {
  if (!std::exchange(peers_[pe].unflushed, false)) return;
  const Clock::time_point start = Clock::now();
  const std::uint64_t traced_from = config_.trace_clock();
  memory_.flush(pe);
  config_.trace("MPI flush", pe, 0, traced_from);
  rouse_if_slow(pe, start);
}

/// Without RDMA hardware a put needs the target's proxy to poll, yet that sees no work and sleeps.
/// A read of no bytes keeps it up for the puts to come. It does not matter if there is no room.
void RmaTransport::rouse_if_slow(int pe, Clock::time_point start) {
  if (Clock::now() - start < std::chrono::microseconds(150)) return;
  rousing_ = true;
  messages_.submit({Opcode::kRead, {}, 0, false, false, pe, peers_[pe].last_offset, 0, 0}, {});
}

/// Also with nobody waiting: MPI may hold a put back until it is flushed.
void RmaTransport::complete_phase() {
  for (const int pe : unflushed_peers_) flush(pe);
  unflushed_peers_.clear();
  for (const Unflushed& reply : unflushed_) reply.waiter.finish(reply.value);
  unflushed_.clear();
}

bool RmaTransport::progress() {
  rousing_ = false;
  const bool moved = messages_.progress();
  complete_phase();
  return moved;
}

bool RmaTransport::close() {
  if (!messages_.close()) return false;
  memory_.close();
  return true;
}

}  // namespace anyshmem::detail
