#pragma once

#include "memory/heap.hpp"
#include "memory/space.hpp"

namespace anyshmem::detail {

/// Memory of the program's that has been made symmetric. It is mapped a second time, into the part
/// of the window that follows the heap, so a peer's copy is as far away as for any block. One
/// thread makes changes at a time; any may query.
class Registrations {
 public:
  /// What the PEs of the job decide together. Each is a barrier.
  struct Votes {
    Agree agree;
    std::function<bool(std::uint64_t)> are_equal;
  };

  /// `range` is that part of the window, and `key` names it to the neighbours.
  Registrations(const Space& space, Chunk range, Heap& heap, Platform& platform, Node& node,
                std::uint64_t key, const Topology& topology);

  /// Collective. Returns the symmetric address. If any PE cannot register, all throw Refused.
  std::byte* add(void* memory, std::uint64_t bytes, const Votes& votes);
  /// Collective. Unless all PEs name the same registration, all throw Refused. Otherwise it calls
  /// `on_removal` with the size, while the memory is still mapped.
  void remove(const void* symmetric, const Votes& votes,
              const std::function<void(std::uint64_t)>& on_removal);

  [[nodiscard]] Chunk range() const { return range_; }
  /// Whether one registration holds this part of the window.
  [[nodiscard]] bool holds(Chunk part) const;
  /// Where an address lies, in words. Empty if it is outside the range.
  [[nodiscard]] std::string describe(std::uintptr_t address) const;

 private:
  struct Entry {
    std::uintptr_t origin;  ///< The program's own address.
    std::uint64_t bytes;
    std::uint64_t number;  ///< In messages. They count from 1.
  };

  [[nodiscard]] std::uint64_t offset_of(std::uintptr_t address) const {
    return address - address_of(space_.window->base()) - range_.offset;
  }
  void require_unregistered(const void* memory, std::uint64_t bytes) const;
  [[nodiscard]] std::vector<ProgramAllocation> allocations_in(void* memory,
                                                              std::uint64_t bytes) const;
  std::optional<std::string> map_everywhere(Chunk place, const std::vector<ProgramAllocation>& own,
                                            const Agree& agree);
  void follow(int pe, Chunk place);

  const Space& space_;
  Chunk range_;
  Heap& heap_;
  Platform& platform_;
  Node& node_;
  std::uint64_t key_;
  const Topology& topology_;
  std::uint64_t made_ = 0;

  mutable std::mutex mutex_;  ///< Guards what follows. Never held across a barrier.
  Allocator allocator_;
  std::map<std::uint64_t, Entry> entries_;  ///< By their offset in the range.
};

}  // namespace anyshmem::detail
