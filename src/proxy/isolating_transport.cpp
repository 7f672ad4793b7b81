#include "proxy/isolating_transport.hpp"

#include <algorithm>
#include <utility>

namespace anyshmem::detail {
namespace {

/// A PE that takes nothing for so long no longer stops the ring.
constexpr Seconds kShortSilence{0.05};
/// After so long, a quiet no longer waits for its expendable commands.
constexpr Seconds kLongSilence{1};

bool reads_from_pe(const Command& command, Waiter waiter) {
  return command.opcode == Opcode::kGet || command.opcode == Opcode::kRead ||
         (command.opcode == Opcode::kAtomic && waiter);
}

bool sets_word(const Command& command) {
  return command.opcode == Opcode::kAtomic && command.op == AtomicOp::kSet && command.bytes == 8;
}

}  // namespace

void IsolatingTransport::add_expendable(int pe, std::uint64_t offset, std::uint64_t bytes) {
  peers_[pe].expendable.push_back({offset, bytes});
}

bool IsolatingTransport::submit(const Command& command, Waiter waiter) {
  if (peers_.empty()) return inner_.submit(command, waiter);
  if (command.opcode == Opcode::kQuiet) {
    quiet(command.pe, waiter);
    return true;
  }
  if (command.opcode != Opcode::kFence) return take(command, waiter);
  if (!fence()) return false;
  waiter.finish();
  return true;
}

bool IsolatingTransport::take(const Command& command, Waiter waiter) {
  const int pe = command.pe;
  Peer& peer = peers_[pe];
  if (peer.held.size() >= peer.room && !make_room(pe)) return false;
  const bool reads = reads_from_pe(command, waiter);
  const auto holds_it = [&](Range range) { return command.offset - range.offset < range.bytes; };
  Held next{command, waiter, !reads && std::ranges::any_of(peer.expendable, holds_it)};
  if (peer.is_lost) {
    reads ? fail_read(pe) : drop(pe, next);
    return true;
  }
  // Should the PE fall silent later, a quiet must know that the program's own commands are
  // complete.
  if (next.is_expendable && peer.essential > peer.confirmed) probe(pe);
  ++peer.taken;
  if (!next.is_expendable) peer.essential = peer.taken;
  if (waiter || reads) {
    awaited_.emplace(++last_token_, Awaited{waiter, pe, reads});
    next.waiter = {this, last_token_};
  }
  pass_on(pe, next);
  return true;
}

bool IsolatingTransport::fence() {
  const Command command = bare_command(Opcode::kFence);
  if (!inner_.submit(command, {})) return false;
  for (const int pe : backlogged_) {
    std::list<Held>& held = peers_[pe].held;
    if (held.back().command.opcode != Opcode::kFence) held.push_back({command, {}});
  }
  return true;
}

void IsolatingTransport::quiet(int only_pe, Waiter waiter) {
  std::vector<Goal>& goals = quiets_.emplace_back(Quiet{waiter, {}}).goals;
  const int end = only_pe < 0 ? config_.n_pes : only_pe + 1;
  for (int pe = std::max(only_pe, 0); pe < end; ++pe) {
    const Peer& peer = peers_[pe];
    if (peer.is_lost || peer.confirmed == peer.taken) continue;
    goals.push_back({pe, peer.taken, peer.essential});
    probe(pe);
  }
}

/// A probe is a quiet for one PE. Only one is under way at a time, so that none pile up.
void IsolatingTransport::probe(int pe) {
  Peer& peer = peers_[pe];
  if (peer.probed != peer.confirmed) return;
  if (!peer.is_awaited()) peer.heard_at = Clock::now();
  peer.probed = peer.taken;
  pass_on(pe, {bare_command(Opcode::kQuiet, pe), {this, std::uint64_t(pe)}});
}

void IsolatingTransport::done(std::uint64_t token, const ReplyValue& value) {
  if (token < peers_.size()) {
    peers_[token].confirmed = peers_[token].probed;
    peers_[token].heard_at = Clock::now();
  } else if (const auto entry = awaited_.extract(token)) {  // Else its PE has been given up.
    entry.mapped().waiter.finish(value);
  }
}

void IsolatingTransport::pass_on(int pe, const Held& next) {
  Peer& peer = peers_[pe];
  if (peer.held.empty()) {
    if (inner_.submit(next.command, next.waiter)) return;
    if (!peer.is_awaited()) peer.heard_at = Clock::now();
    backlogged_.push_back(pe);
  }
  const auto place = peer.held.insert(peer.held.end(), next);
  if (!next.is_expendable || !sets_word(next.command)) return;
  // A PE that was stopped finds only the latest value of a flag, as it would in mapped memory. An
  // earlier one might vouch for a put whose source has been used again since.
  const auto [word, is_new] = peer.words.try_emplace(next.command.offset, place);
  if (!is_new) peer.held.erase(std::exchange(word->second, place));
}

bool IsolatingTransport::make_room(int pe) {
  Peer& peer = peers_[pe];
  const Seconds silence = peer.silence();
  if (silence < kShortSilence) return false;
  if (peer.held.size() < config_.most_held) {
    peer.room = std::min(2 * peer.held.size(), config_.most_held);
    return true;
  }
  if (silence < config_.give_up_after || !config_.gives_up(pe, peer.held.size())) return false;
  lose(pe);
  return true;
}

void IsolatingTransport::lose(int pe) {
  Peer& peer = peers_[pe];
  peer.is_lost = has_lost_pe_ = true;
  std::erase(backlogged_, pe);
  peer.words.clear();
  std::erase_if(awaited_, [&](const auto& entry) {
    const Awaited& awaited = entry.second;
    if (awaited.pe == pe) awaited.reads ? fail_read(pe) : awaited.waiter.finish();
    return awaited.pe == pe;
  });
  for (const Held& held : std::exchange(peer.held, {})) {
    if (extent(held.command) != 0 && !reads_from_pe(held.command, held.waiter)) drop(pe, held);
  }
}

void IsolatingTransport::drop(int pe, const Held& dropped) {
  if (!dropped.is_expendable && !std::exchange(peers_[pe].has_dropped, true)) config_.on_drop(pe);
  dropped.waiter.finish();
}

void IsolatingTransport::fail_read(int pe) {
  if (!std::exchange(has_failed_read_, true)) config_.on_lost_read(pe);
}

/// Returns whether `inner` has taken any of the PE's queue.
bool IsolatingTransport::release(Peer& peer) {
  const std::size_t before = peer.held.size();
  for (; !peer.held.empty(); peer.held.pop_front()) {
    const Held& first = peer.held.front();
    if (!inner_.submit(first.command, first.waiter)) break;
    if (first.is_expendable && sets_word(first.command)) peer.words.erase(first.command.offset);
  }
  if (peer.held.size() == before) return false;
  peer.heard_at = Clock::now();
  if (peer.held.empty()) peer.room = kUsualRoom;
  return true;
}

bool IsolatingTransport::is_reached(const Goal& goal) {
  const Peer& peer = peers_[goal.pe];
  if (peer.is_lost || peer.confirmed >= goal.taken) return true;
  // The fence keeps what follows the quiet behind the commands that it has not waited for.
  return peer.confirmed >= goal.essential && peer.silence() >= kLongSilence && fence();
}

bool IsolatingTransport::progress() {
  bool moved = false;
  std::erase_if(backlogged_, [&](int pe) {
    moved = release(peers_[pe]) || moved;
    return peers_[pe].held.empty();
  });
  for (const Quiet& quiet : quiets_) {
    for (const Goal& goal : quiet.goals) {
      if (!peers_[goal.pe].is_lost && peers_[goal.pe].confirmed < goal.taken) probe(goal.pe);
    }
  }
  moved = inner_.progress() || moved;
  // A quiet for all PEs covers those before it, so none overtakes one that it does not complete.
  for (auto quiet = quiets_.begin(); quiet != quiets_.end() && !has_failed_read_;) {
    std::erase_if(quiet->goals, [&](const Goal& goal) { return is_reached(goal); });
    if (!quiet->goals.empty()) {
      ++quiet;
      continue;
    }
    quiet->waiter.finish();
    quiet = quiets_.erase(quiet);
    moved = true;
  }
  return moved;
}

}  // namespace anyshmem::detail
