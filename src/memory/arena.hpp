#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "backend/window.hpp"
#include "memory/allocator.hpp"

namespace anyshmem::detail {

/// This is called for each chunk that a window gains, before any peer may use that chunk.
using OnCommit = std::function<void(Chunk)>;

/// The start of a window, where team records live. It is not symmetric: each PE allocates alone,
/// and sends the offset to the team's other members. Thread-safe.
class Arena {
 public:
  Arena(Window& window, std::uint64_t limit, OnCommit on_commit);

  /// Throws if there is no room.
  std::uint64_t allocate(std::uint64_t bytes);
  void release(std::uint64_t offset);

  /// Maps a peer's arena as far as `end`.
  void follow(int pe, std::uint64_t end);

  [[nodiscard]] std::byte* base() const { return window_.base(); }
  [[nodiscard]] std::uint64_t committed() const { return committed_; }

 private:
  void grow(std::uint64_t end);

  Window& window_;
  OnCommit on_commit_;
  std::mutex mutex_;
  Allocator allocator_;
  std::atomic<std::uint64_t> committed_{0};
  std::map<int, std::uint64_t> followed_;
};

}  // namespace anyshmem::detail
