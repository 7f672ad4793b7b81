#include "transport/rma/peer_keys.hpp"

#include <utility>

namespace anyshmem::detail {

PeerKeys::Answer PeerKeys::covers(int pe, std::uint64_t offset, std::uint64_t bytes) {
  Peer& peer = peers_[pe];
  if (peer.question) {
    if (!peer.question->is_answered) return Answer::kAskAgain;
    const ExposedPiece found = std::exchange(peer.question, nullptr)->answer;
    if (found.bytes == 0) return Answer::kNotExposed;
    peer.pieces[found.offset] = {found.offset, found.bytes, memory_.import_key(pe, found.key)};
  }
  for (const std::uint64_t end = offset + bytes; offset < end;) {
    if (const Piece* piece = find(pe, offset)) {
      offset = piece->offset + piece->bytes;
      continue;
    }
    peer.question = std::make_unique<Question>();
    const Waiter waiter{this, static_cast<std::uint64_t>(pe)};
    if (!messages_.ask_for_piece(pe, offset, peer.question->answer, waiter)) peer.question.reset();
    return Answer::kAskAgain;
  }
  return Answer::kExposed;
}

const PeerKeys::Piece* PeerKeys::find(int pe, std::uint64_t offset) const {
  const auto& pieces = peers_[pe].pieces;
  const auto next = pieces.upper_bound(offset);
  if (next == pieces.begin()) return nullptr;
  const Piece& piece = std::prev(next)->second;
  return offset - piece.offset < piece.bytes ? &piece : nullptr;
}

void PeerKeys::follow(ExposedMemory& own) {
  for (const std::uint64_t offset : own.take_changes()) {
    for (Peer& peer : peers_) {
      if (const auto piece = peer.pieces.extract(offset)) memory_.forget_key(piece.mapped().region);
    }
  }
}

}  // namespace anyshmem::detail
