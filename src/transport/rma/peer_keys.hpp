#pragma once

#include <map>
#include <memory>
#include <vector>

#include "transport/rma/exposed_memory.hpp"

namespace anyshmem::detail {

/// The keys to the peers' exposed pieces. Each is asked for at its first use, and kept until the
/// piece changes.
class PeerKeys final : Listener {
 public:
  struct Piece {
    std::uint64_t offset;
    std::uint64_t bytes;
    RemoteMemory::Region region;
  };
  enum class Answer : std::uint8_t { kExposed, kNotExposed, kAskAgain };

  PeerKeys(int n_pes, RemoteMemory& memory, MessageTransport& messages)
      : memory_(memory), messages_(messages), peers_(n_pes) {}

  /// Whether a PE has exposed all of a range. After kAskAgain, the next question about that PE must
  /// be the same.
  Answer covers(int pe, std::uint64_t offset, std::uint64_t bytes);
  /// Null if no piece at the offset is known.
  [[nodiscard]] const Piece* find(int pe, std::uint64_t offset) const;
  /// Forgets the keys to the pieces that have changed here, and so in every PE.
  void follow(ExposedMemory& own);

 private:
  struct Question {
    ExposedPiece answer;
    bool is_answered = false;
  };
  struct Peer {
    std::map<std::uint64_t, Piece> pieces;  ///< By offset.
    std::unique_ptr<Question> question;
  };

  void done(std::uint64_t pe, const ReplyValue& /*value*/) override {
    peers_[pe].question->is_answered = true;
  }

  RemoteMemory& memory_;
  MessageTransport& messages_;
  std::vector<Peer> peers_;
};

}  // namespace anyshmem::detail
