#include "memory/backing.hpp"

#include <algorithm>

namespace anyshmem::detail {
namespace {

/// Growing costs about a millisecond, so it takes a little more than it needs.
constexpr std::uint64_t kGrowthBytes = 4 * kWindowGranule;
/// A block keeps a held chunk from being returned, so it takes none that is this much larger.
constexpr std::uint64_t kMostOversize = 8;
constexpr const char* kNoMemoryElsewhere = "another PE could not allocate";

std::uint64_t overlap(std::uint64_t begin, std::uint64_t end, Chunk range) {
  return std::min(end, range.end()) - std::max(begin, range.offset);
}

}  // namespace

Backing::Backing(Window& window, Chunk range, std::vector<int> neighbours, OnCommit on_commit,
                 bool keeps, PieceEvents events)
    : window_(window),
      start_(range.offset),
      limit_(round_up(range.bytes, kWindowGranule)),
      neighbours_(std::move(neighbours)),
      on_commit_(std::move(on_commit)),
      keeps_(keeps),
      events_(std::move(events)) {}

Backing::~Backing() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  changed_.notify_one();
}

Backing::Pieces::const_iterator Backing::first_after(const Pieces& pieces, std::uint64_t offset) {
  const auto next = pieces.upper_bound(offset);
  return next != pieces.begin() && std::prev(next)->second.end > offset ? std::prev(next) : next;
}

bool Backing::is_backed(Chunk block) const {
  std::uint64_t at = block.offset;
  for (auto piece = first_after(backed_, at); piece != backed_.end() && piece->first <= at;
       ++piece) {
    at = piece->second.end;
    if (at >= block.end()) return true;
  }
  return false;
}

std::optional<std::uint64_t> Backing::seam_in(Chunk block) const {
  if (!window_.has_seams()) return std::nullopt;
  const auto piece = first_after(backed_, block.offset);
  if (piece == backed_.end()) return std::nullopt;
  const std::uint64_t seam = piece->first > block.offset ? piece->first : piece->second.end;
  return seam < block.end() ? std::optional(seam) : std::nullopt;
}

std::optional<std::string> Backing::provide(Chunk block, const Agree& agree,
                                            const std::function<void()>& fill) {
  taken_.clear();
  std::optional<std::string> failure;
  bool is_intact = true;
  if (!is_backed(block)) {
    const bool is_in_time = take_back(block);
    const bool is_whole = is_backed(block);
    if (!is_in_time || !is_whole || !sees_loop()) score_loop(block.bytes);
    if (!is_whole) failure = extend(block, agree);
    is_intact = is_in_time || window_.is_sparse();
    for (const std::uint64_t offset : taken_) {
      if (is_intact && events_.taken) events_.taken(in_window(offset, backed_.at(offset).end));
    }
  }
  if (!failure && is_intact) fill();
  if (agree(!failure && is_intact)) return std::nullopt;
  if (taken_.empty() && held_.empty()) return failure.value_or(kNoMemoryElsewhere);

  // Some PE has returned a held chunk already, or needs the memory of those that are left.
  for (const std::uint64_t offset : taken_) drop(backed_, backed_.find(offset));
  for (const std::scoped_lock lock(mutex_); !held_.empty();) drop(held_, held_.begin());
  agree(true);
  return provide(block, agree, fill);
}

void Backing::score_loop(std::uint64_t bytes) {
  const auto vacated_at = std::exchange(vacated_at_, std::nullopt);
  if (!vacated_at) return;
  const unsigned score = loop_score_ + (bytes == vacated_bytes_ ? kLoopScore / 2 : 1);
  loop_score_ = Clock::now() < *vacated_at + kHoldFor ? std::min(score, kLoopScore) : 0;
  if (!sees_loop() || thread_) return;
  try {
    thread_ = LibraryThread("anyshmem-heap", [this] { return_when_due(); });
  } catch (const Error&) {
    loop_score_ = 0;  // If no thread can start, freed memory is returned at once.
  }
}

/// Reuses the held chunks under `block`. Returns false if this PE has already returned any of them.
bool Backing::take_back(Chunk block) {
  const std::scoped_lock lock(mutex_);
  bool is_intact = true;
  auto piece = first_after(held_, block.offset);
  while (piece != held_.end() && piece->first < block.end()) {
    const std::uint64_t used = overlap(piece->first, piece->second.end, block);
    if (piece->second.end - piece->first > std::max(kLargeBytes, used * kMostOversize)) {
      piece = drop(held_, piece);
      continue;
    }
    is_intact = is_intact && piece->second.due;
    taken_.push_back(piece->first);
    backed_.insert(held_.extract(piece++));
  }
  return is_intact;
}

/// The chunks that would complete the block. Only whole chunks can be returned, so the inside of a
/// large block shares none with its neighbours.
std::vector<Chunk> Backing::missing(Chunk block) const {
  const bool stands_apart = block.bytes >= kLargeBytes && !window_.has_seams();
  const std::uint64_t inside_begin = round_up(block.offset, kWindowGranule);
  const std::uint64_t inside_end = round_down(block.end(), kWindowGranule);
  std::vector<Chunk> chunks;
  for (std::uint64_t at = round_down(block.offset, kWindowGranule); at < block.end();) {
    const auto next = first_after(backed_, at);
    if (next != backed_.end() && next->first <= at) {
      at = next->second.end;
      continue;
    }
    std::uint64_t end = std::min(round_up(block.end(), kGrowthBytes), limit_);
    if (next != backed_.end()) end = std::min(end, next->first);
    if (const auto held = held_.upper_bound(at); held != held_.end()) {
      end = std::min(end, held->first);
    }
    for (const std::uint64_t cut : {inside_begin, inside_end}) {
      if (stands_apart && cut > at) end = std::min(end, cut);
    }
    chunks.push_back({at, end - at});
    at = end;
  }
  return chunks;
}

std::optional<std::string> Backing::extend(Chunk block, const Agree& agree) {
  const std::vector<Chunk> chunks = missing(block);
  std::optional<std::string> failure;
  if (!window_.is_sparse()) {
    failure = commit(chunks, agree);
  } else if (const std::uint64_t end = end_; chunks.back().end() > end) {
    // A transport can register only so many chunks. Growing by half reaches 1 TiB in 30 of them.
    const std::uint64_t ample = std::max(chunks.back().end(), end + end / 2);
    failure = commit({{end, std::min(round_up(ample, kGrowthBytes), limit_) - end}}, agree);
  }
  if (failure) return failure;
  for (const Chunk chunk : chunks) {
    backed_.emplace(chunk.offset, Piece{chunk.end()});
    if (events_.taken) events_.taken(in_window(chunk.offset, chunk.end()));
  }
  return std::nullopt;
}

std::optional<std::string> Backing::commit(const std::vector<Chunk>& chunks, const Agree& agree) {
  const auto each = [&](const auto& step) {
    for (const Chunk chunk : chunks) step(in_window(chunk.offset, chunk.end()));
  };
  const auto follow = [&](Chunk chunk) {
    for (const int pe : neighbours_) window_.follow(pe, chunk);
  };
  auto failure = failure_of([&] { each([&](Chunk chunk) { window_.commit(chunk); }); }, agree,
                            kNoMemoryElsewhere);
  if (!failure) failure = failure_of([&] { each(follow); }, agree, kNoMemoryElsewhere);
  if (failure) {
    each([&](Chunk chunk) { window_.discard(chunk); });
    return failure;
  }
  each([&](Chunk chunk) { window_.withdraw(chunk); });
  each(on_commit_);
  end_ = std::max(end_.load(), chunks.back().end());
  return std::nullopt;
}

void Backing::discard(std::uint64_t begin, std::uint64_t end) {
  if (events_.returning) events_.returning(in_window(begin, end));
  window_.discard(in_window(begin, end));
}

Backing::Pieces::const_iterator Backing::drop(Pieces& pieces, Pieces::const_iterator piece) {
  discard(piece->first, piece->second.end);
  return pieces.erase(piece);
}

bool Backing::vacate(Chunk hole, std::uint64_t bytes, bool all_see_loop) {
  // A window with seams is pinned host memory. Unpinning may wait for kernels, which free must not.
  if (hole.bytes < kLargeBytes || keeps_ || window_.has_seams()) return false;
  auto piece = first_after(backed_, hole.offset);
  std::uint64_t idle = 0;
  for (auto each = piece; each != backed_.end() && each->first < hole.end(); ++each) {
    idle += overlap(each->first, each->second.end, hole);
  }
  if (idle < kLargeBytes) return false;
  if (piece->first < hole.offset) ++piece;
  const auto is_free = [&] { return piece != backed_.end() && piece->second.end <= hole.end(); };
  if (!is_free()) return false;

  while (!all_see_loop && is_free()) piece = drop(backed_, piece);
  const Clock::time_point now = Clock::now();
  vacated_at_ = now;
  vacated_bytes_ = bytes;
  const std::scoped_lock lock(mutex_);
  while (is_free()) held_.insert(backed_.extract(piece++)).position->second.due = now + kHoldFor;
  if (std::exchange(thread_is_idle_, false)) changed_.notify_one();
  return !all_see_loop;
}

void Backing::return_when_due() {
  for (std::unique_lock lock(mutex_); !closing_;) {
    Clock::time_point next = Clock::time_point::max();
    for (auto& [offset, piece] : held_) {
      if (piece.due && *piece.due <= Clock::now()) {
        discard(offset, piece.end);
        piece.due.reset();
      }
      next = std::min(next, piece.due.value_or(next));
    }
    thread_is_idle_ = next == Clock::time_point::max();
    thread_is_idle_ ? changed_.wait(lock) : void(changed_.wait_until(lock, next));
  }
}

}  // namespace anyshmem::detail
