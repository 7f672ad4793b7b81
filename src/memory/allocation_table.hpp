#pragma once

#include <anyshmem/abi/state.hpp>

#include "memory/allocator.hpp"

namespace anyshmem::detail {

/// Keeps the table that argument checks search in step with an allocator. A freed block stays in it
/// as an empty extent, so that a free moves no other entry. Not thread-safe.
class AllocationTable {
 public:
  /// After an overflow, the table lists blocks again once there are at most this many. The gap
  /// keeps a program that hovers at the capacity from rewriting the table at every call.
  static constexpr std::uint64_t kListedAgain = Allocations::kCapacity / 16 * 15;

  /// `origin` is the address of the allocator's offset 0. Registrations may lie up to `end`.
  AllocationTable(Allocations& table, const Allocator& allocator, std::uintptr_t origin,
                  std::uintptr_t end = 0);

  /// Call each of these after the same change has been made in the allocator.
  void add(std::uint64_t offset, std::uint64_t bytes);
  void remove(std::uint64_t offset);

  /// The same for a range beyond the allocator's limit.
  void add_beyond(std::uint64_t offset, std::uint64_t bytes);
  void remove_beyond(std::uint64_t offset);

 private:
  using Extent = Allocations::Extent;

  template <class Change>
  void publish(Change change);
  void insert(Extent extent);
  void rewrite();
  void set(std::uint64_t index, Extent extent);
  [[nodiscard]] std::uint64_t first_from(std::uint64_t address) const;
  [[nodiscard]] bool is_empty(std::uint64_t index) const {
    return table_.live[index].begin == table_.live[index].end;
  }

  Allocations& table_;
  const Allocator& allocator_;
  std::uintptr_t origin_;
  std::map<std::uint64_t, std::uint64_t> beyond_;  ///< Offsets and sizes.
  std::uint64_t count_ = 0;
  bool is_exact_ = true;
};

}  // namespace anyshmem::detail
