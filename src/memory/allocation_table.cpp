#include "memory/allocation_table.hpp"

#include <algorithm>
#include <anyshmem/detail/arch/arch.hpp>

namespace anyshmem::detail {

AllocationTable::AllocationTable(Allocations& table, const Allocator& allocator,
                                 std::uintptr_t origin, std::uintptr_t end)
    : table_(table), allocator_(allocator), origin_(origin) {
  table_.heap = {origin_, std::max(end, origin_ + allocator_.limit())};
}

/// Each store releases, so a reader that sees one of them also sees the odd version before it.
template <class Change>
void AllocationTable::publish(Change change) {
  device::store_relaxed(&table_.version, table_.version + 1);
  const std::uint64_t most = is_exact_ ? Allocations::kCapacity : kListedAgain;
  const bool was_exact =
      std::exchange(is_exact_, allocator_.blocks().size() + beyond_.size() <= most);
  if (!is_exact_) {
    set(0, {origin_, origin_ + allocator_.top()});
    count_ = 1;
    if (!beyond_.empty()) {
      const auto [last, bytes] = *beyond_.rbegin();
      set(count_++, {origin_ + beyond_.begin()->first, origin_ + last + bytes});
    }
  } else {
    was_exact ? change() : rewrite();
  }
  device::store_relaxed(&table_.count, count_);
  device::store_relaxed(&table_.version, table_.version + 1);
}

void AllocationTable::add(std::uint64_t offset, std::uint64_t bytes) {
  publish([&] { insert({origin_ + offset, origin_ + offset + bytes}); });
}

void AllocationTable::remove(std::uint64_t offset) {
  publish([&] {
    set(first_from(origin_ + offset), {origin_ + offset, origin_ + offset});
    while (count_ > 0 && is_empty(count_ - 1)) --count_;
  });
}

void AllocationTable::add_beyond(std::uint64_t offset, std::uint64_t bytes) {
  beyond_[offset] = bytes;
  add(offset, bytes);
}

void AllocationTable::remove_beyond(std::uint64_t offset) {
  beyond_.erase(offset);
  remove(offset);
}

void AllocationTable::insert(Extent extent) {
  // The empty extents inside the block have to go, since a search would end at them.
  std::uint64_t first = first_from(extent.begin);
  const std::uint64_t after = first_from(extent.end);
  if (first == after && first > 0 && is_empty(first - 1)) --first;
  if (first == after) {
    std::uint64_t spare = first;
    while (spare < count_ && !is_empty(spare)) ++spare;
    if (spare == Allocations::kCapacity) return rewrite();
    count_ = std::max(count_, spare + 1);
    for (; spare > first; --spare) set(spare, table_.live[spare - 1]);
  } else if (const std::uint64_t surplus = after - first - 1; surplus > 0) {
    for (std::uint64_t from = after; from < count_; ++from) set(from - surplus, table_.live[from]);
    count_ -= surplus;
  }
  set(first, extent);
}

void AllocationTable::rewrite() {
  count_ = 0;
  for (const auto* ranges : {&allocator_.blocks(), &std::as_const(beyond_)}) {
    for (const auto& [offset, bytes] : *ranges)
      set(count_++, {origin_ + offset, origin_ + offset + bytes});
  }
}

void AllocationTable::set(std::uint64_t index, Extent extent) {
  device::store_relaxed(&table_.live[index].begin, extent.begin);
  device::store_relaxed(&table_.live[index].end, extent.end);
}

std::uint64_t AllocationTable::first_from(std::uint64_t address) const {
  return std::ranges::lower_bound(table_.live, table_.live + count_, address, {}, &Extent::begin) -
         table_.live;
}

}  // namespace anyshmem::detail
