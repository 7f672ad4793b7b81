#pragma once

#include <chrono>
#include <condition_variable>
#include <optional>
#include <string>
#include <vector>

#include "memory/arena.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {

/// A barrier that returns whether every PE passed true.
using Agree = std::function<bool(bool)>;

/// Runs `step` collectively, and returns the cause if it has failed in any PE.
template <class Step>
std::optional<std::string> failure_of(Step step, const Agree& agree, const char* elsewhere) {
  std::optional<std::string> failure;
  try {
    step();
  } catch (const Error& error) {
    failure = error.what();
  }
  if (agree(!failure)) return std::nullopt;
  return failure.value_or(elsewhere);
}

/// For a network that registers the heap. Either may be empty, and neither may throw.
struct PieceEvents {
  /// Blocks are about to use a piece, which may have been held. All PEs say so in the same call.
  OnCommit taken{};
  /// A piece's memory is about to be returned. Any thread may say so.
  OnCommit returning{};
};

/// Puts memory behind the heap's blocks, in chunks, and returns those of large free ranges to the
/// system. Offsets count from the heap's start. All PEs have the same chunks, and one thread at a
/// time makes the calls.
///
/// A loop of malloc and free would pay for its memory in every round. So once the program is seen
/// to loop, chunks are only held, and a thread returns those that stay unused.
class Backing {
 public:
  /// Free ranges are returned from this size on.
  static constexpr std::uint64_t kLargeBytes = std::uint64_t{64} << 20;
  static constexpr std::chrono::milliseconds kHoldFor{500};

  /// `neighbours` are the other PEs that are mapped. With `keeps`, no memory is returned.
  Backing(Window& window, Chunk range, std::vector<int> neighbours, OnCommit on_commit, bool keeps,
          PieceEvents events);
  ~Backing();

  /// Collective, and ends in a barrier, before which it calls `fill`. If any PE has no memory for
  /// the block, all return the cause.
  std::optional<std::string> provide(Chunk block, const Agree& agree,
                                     const std::function<void()>& fill);

  /// Whether this PE has seen a malloc-free loop. That depends on timing, so PEs may disagree.
  [[nodiscard]] bool sees_loop() const { return loop_score_ >= kLoopScore; }
  /// A block of `bytes` has been freed, and is now part of `hole`. Returns whether memory was
  /// returned, which it never is if `all_see_loop`.
  bool vacate(Chunk hole, std::uint64_t bytes, bool all_see_loop);

  /// The first place inside `block` that no block may span, if there is one.
  [[nodiscard]] std::optional<std::uint64_t> seam_in(Chunk block) const;
  /// No byte from here on has ever had memory behind it.
  [[nodiscard]] std::uint64_t end() const { return end_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Piece {
    std::uint64_t end;
    /// The time at which a held piece is to be returned. It is empty once this PE has done so.
    std::optional<Clock::time_point> due{};
  };
  using Pieces = std::map<std::uint64_t, Piece>;

  /// An allocation soon after a free scores 1, or half of this threshold if the sizes are equal.
  static constexpr unsigned kLoopScore = 8;

  /// The first piece that ends after `offset`.
  static Pieces::const_iterator first_after(const Pieces& pieces, std::uint64_t offset);
  [[nodiscard]] Chunk in_window(std::uint64_t begin, std::uint64_t end) const {
    return {start_ + begin, end - begin};
  }
  [[nodiscard]] bool is_backed(Chunk block) const;
  [[nodiscard]] std::vector<Chunk> missing(Chunk block) const;
  void score_loop(std::uint64_t bytes);
  bool take_back(Chunk block);
  std::optional<std::string> extend(Chunk block, const Agree& agree);
  std::optional<std::string> commit(const std::vector<Chunk>& chunks, const Agree& agree);
  void discard(std::uint64_t begin, std::uint64_t end);
  Pieces::const_iterator drop(Pieces& pieces, Pieces::const_iterator piece);
  void return_when_due();

  Window& window_;
  std::uint64_t start_;
  std::uint64_t limit_;
  std::vector<int> neighbours_;
  OnCommit on_commit_;
  bool keeps_;
  PieceEvents events_;
  std::atomic<std::uint64_t> end_{0};
  Pieces backed_;
  std::vector<std::uint64_t> taken_;  ///< The held pieces that the latest block has taken back.

  unsigned loop_score_ = 0;
  std::optional<Clock::time_point> vacated_at_;
  std::uint64_t vacated_bytes_ = 0;

  std::mutex mutex_;  ///< Guards what follows. The thread changes only the times in `held_`.
  Pieces held_;
  bool thread_is_idle_ = false;
  bool closing_ = false;
  std::condition_variable changed_;
  LibraryThread thread_;
};

}  // namespace anyshmem::detail
