#include "memory/heap.hpp"

#include <algorithm>
#include <anyshmem/detail/arch/arch.hpp>

#include "config/settings.hpp"

namespace anyshmem::detail {
namespace {

constexpr std::size_t kFreesRemembered = 64;

}  // namespace

Heap::Heap(Window& window, Chunk range, std::vector<int> neighbours, Allocations& table,
           OnCommit on_commit, HeapPolicy policy)
    : window_(window),
      start_(range.offset),
      limit_set_by_(std::move(policy.limit_set_by)),
      backing_(window, range, std::move(neighbours), std::move(on_commit), policy.keeps_memory,
               std::move(policy.events)),
      allocator_(round_up(range.bytes, kAlignment), kAlignment, start_),
      table_(table, allocator_, address_of(base()), address_of(window.base()) + policy.window_end) {
}

std::optional<std::uint64_t> Heap::place(std::uint64_t bytes, std::uint64_t alignment) {
  const std::scoped_lock lock(mutex_);
  // A block that would span a seam is cut off there and held, so that the next try lands elsewhere.
  std::vector<std::uint64_t> fillers;
  std::optional<std::uint64_t> offset;
  while ((offset = allocator_.allocate(bytes, alignment))) {
    const auto seam = backing_.seam_in({*offset, bytes});
    if (!seam) break;
    allocator_.resize(*offset, *seam - *offset);
    fillers.push_back(*offset);
  }
  for (const std::uint64_t filler : fillers) allocator_.release(filler);
  if (offset) {
    numbers_[*offset] = ++allocations_made_;
    table_.add(*offset, bytes);
  }
  return offset;
}

std::byte* Heap::allocate(std::uint64_t bytes, std::uint64_t alignment, const Agree& agree,
                          const std::function<void(std::byte*)>& fill) {
  const std::optional<std::uint64_t> offset = place(bytes, std::max(alignment, kAlignment));
  std::optional<std::string> failure;
  if (!offset) {
    agree(false);
    failure = alignment > kAlignment ? concat("no free range with an alignment of ",
                                              format_bytes(alignment), " is large enough")
                                     : "no free range is large enough";
  } else if (alignment > kWindowGranule && !agree(address_of(base() + *offset) % alignment == 0)) {
    failure =
        concat("the heap of some PE does not allow an alignment of ", format_bytes(alignment));
  } else {
    std::byte* block = base() + *offset;
    failure = backing_.provide({*offset, bytes}, agree, [&] { fill(block); });
    if (!failure) return block;
  }

  if (offset) {
    const std::scoped_lock lock(mutex_);
    forget(*offset);
    --allocations_made_;  // Messages count only the blocks that the program got.
  }
  throw OutOfMemory("out of memory: ", format_bytes(bytes), " asked for, with ",
                    format_bytes(allocator_.used()), " in use and a limit of ",
                    format_bytes(allocator_.limit()), limit_set_by_.empty() ? "" : ", set by ",
                    limit_set_by_, " (", *failure, ")");
}

/// Returns the free range that the block has become part of.
Chunk Heap::forget(std::uint64_t offset) {
  const auto [start, bytes] = allocator_.release(offset);
  numbers_.erase(offset);
  table_.remove(offset);
  // The last chunk may reach past the limit.
  const bool is_top = start + bytes == allocator_.limit();
  return {start, is_top ? round_up(start + bytes, kWindowGranule) - start : bytes};
}

std::uint64_t Heap::offset_of(const void* pointer) const {
  const std::uint64_t offset = address_of(pointer) - address_of(base());
  if (!numbers_.contains(offset)) {
    throw Error(pointer, " is not the start of a live allocation: it is ",
                describe(address_of(pointer)));
  }
  return offset;
}

std::uint64_t Heap::size_of(const void* pointer) const {
  const std::scoped_lock lock(mutex_);
  return allocator_.size_of(offset_of(pointer));
}

void Heap::give_to_executable(const void* block) {
  const std::scoped_lock lock(mutex_);
  numbers_[offset_of(block)] = 0;
  --allocations_made_;
}

void Heap::release(const void* pointer, const Agree& agree) {
  const bool all_see_loop = agree(backing_.sees_loop());
  std::unique_lock lock(mutex_);
  const std::uint64_t offset = address_of(pointer) - address_of(base());
  const std::uint64_t bytes = allocator_.size_of(offset);
  recently_freed_.push_front({offset, bytes, numbers_.at(offset)});
  if (recently_freed_.size() > kFreesRemembered) recently_freed_.pop_back();
  const Chunk hole = forget(offset);
  lock.unlock();
  // Memory is free only once no PE maps it.
  if (backing_.vacate(hole, bytes, all_see_loop)) agree(true);
}

void Heap::list_beyond(const void* start, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  table_.add_beyond(address_of(start) - address_of(base()), bytes);
}

void Heap::unlist_beyond(const void* start) {
  const std::scoped_lock lock(mutex_);
  table_.remove_beyond(address_of(start) - address_of(base()));
}

std::string Heap::describe(std::uintptr_t address) const {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t offset = address - address_of(base());
  if (offset >= allocator_.limit()) return "outside the symmetric heap";
  const auto in = [&](std::uint64_t number, std::uint64_t start, std::uint64_t bytes) {
    if (number == 0) return concat("at offset 0x", std::hex, offset - start, " of the executable");
    return concat("at offset ", offset - start, " of allocation ", number, " (", bytes, " bytes)");
  };
  if (const auto block = allocator_.find(offset)) {
    return in(numbers_.at(block->offset), block->offset, block->bytes);
  }
  for (const Freed& freed : recently_freed_) {
    if (offset - freed.offset < freed.bytes) {
      return in(freed.number, freed.offset, freed.bytes) + ", which has been freed";
    }
  }
  auto before = allocator_.blocks().upper_bound(offset);
  if (before == allocator_.blocks().begin()) return "in no allocation of the symmetric heap";
  --before;
  return in(numbers_.at(before->first), before->first, before->second) + ", past its end";
}

}  // namespace anyshmem::detail
