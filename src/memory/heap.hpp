#pragma once

#include <anyshmem/abi/state.hpp>
#include <deque>
#include <string>
#include <vector>

#include "memory/allocation_table.hpp"
#include "memory/backing.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {

struct HeapPolicy {
  std::string limit_set_by{};    ///< Names the limit in error messages.
  bool keeps_memory = false;     ///< Whether even large free ranges stay with the heap.
  std::uint64_t window_end = 0;  ///< Registrations may lie up to this offset of the window.
  PieceEvents events{};
};

/// The symmetric heap: the part of a window after its arena. Every PE makes the same calls, and so
/// gets the same offsets. One thread changes it at a time; any may query it.
class Heap {
 public:
  static constexpr std::uint64_t kAlignment = 256;

  /// `table` is kept up to date for argument checks. `neighbours` are the other PEs that are
  /// mapped.
  Heap(Window& window, Chunk range, std::vector<int> neighbours, Allocations& table,
       OnCommit on_commit, HeapPolicy policy = {});

  /// Collective. Calls `fill` on the new block before the last barrier. If any PE cannot allocate,
  /// all throw OutOfMemory.
  std::byte* allocate(std::uint64_t bytes, std::uint64_t alignment, const Agree& agree,
                      const std::function<void(std::byte*)>& fill);

  /// Collective, and begins with a barrier. `pointer` has passed size_of().
  void release(const void* pointer, const Agree& agree);
  /// Throws unless a live block starts at `pointer`.
  [[nodiscard]] std::uint64_t size_of(const void* pointer) const;

  /// Says that the latest block mirrors the executable, and so is none of the program's
  /// allocations.
  void give_to_executable(const void* block);

  /// Makes the argument checks accept a registration, which lies beyond the heap, or stop doing so.
  void list_beyond(const void* start, std::uint64_t bytes);
  void unlist_beyond(const void* start);

  /// Where an address lies, in words: "at offset 128 of allocation 3 (4096 bytes)".
  [[nodiscard]] std::string describe(std::uintptr_t address) const;

  [[nodiscard]] std::byte* base() const { return window_.base() + start_; }
  /// The part of the window that has had memory behind it.
  [[nodiscard]] Chunk committed() const { return {start_, backing_.end()}; }

 private:
  struct Freed {
    std::uint64_t offset;
    std::uint64_t bytes;
    std::uint64_t number;
  };

  std::optional<std::uint64_t> place(std::uint64_t bytes, std::uint64_t alignment);
  Chunk forget(std::uint64_t offset);
  [[nodiscard]] std::uint64_t offset_of(const void* pointer) const;

  Window& window_;
  std::uint64_t start_;
  std::string limit_set_by_;
  Backing backing_;

  mutable std::recursive_mutex mutex_;  ///< Guards what follows. Never held across a barrier.
  Allocator allocator_;
  AllocationTable table_;
  std::uint64_t allocations_made_ = 0;
  /// Each block's number in messages, by offset. They count from 1, and the executable's is 0.
  std::map<std::uint64_t, std::uint64_t> numbers_;
  std::deque<Freed> recently_freed_;
};

}  // namespace anyshmem::detail
