#include "heap/heap.hpp"

#include <algorithm>
#include <anyshmem/device/device.hpp>

#include "settings/settings.hpp"

namespace anyshmem::detail {
namespace {

/// Growing costs about a millisecond, so it takes a little more than it needs.
constexpr std::uint64_t kGrowthBytes = 4 * kWindowGranule;
constexpr std::size_t kFreesRemembered = 64;

template <class Step>
std::string failure_of(Step step) {
  try {
    step();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

Heap::Heap(Window& window, Chunk range, std::vector<int> neighbours, Allocations& table,
           OnCommit on_commit)
    : window_(window),
      start_(range.offset),
      neighbours_(std::move(neighbours)),
      table_(table),
      on_commit_(std::move(on_commit)),
      allocator_(round_up(range.bytes, kAlignment), kAlignment) {
  table_.heap = {address_of(base()), address_of(base()) + allocator_.limit()};
}

std::optional<std::uint64_t> Heap::place(std::uint64_t bytes, std::uint64_t alignment) {
  const std::scoped_lock lock(mutex_);
  // A block that would span a seam is cut off there and held, so that the next try lands elsewhere.
  std::vector<std::uint64_t> fillers;
  std::optional<std::uint64_t> offset;
  while ((offset = allocator_.allocate(bytes, alignment))) {
    const auto seam = seams_.upper_bound(*offset);
    if (seam == seams_.end() || *seam >= *offset + bytes) break;
    allocator_.resize(*offset, *seam - *offset);
    fillers.push_back(*offset);
  }
  for (const std::uint64_t filler : fillers) allocator_.release(filler);
  if (offset) {
    numbers_[*offset] = ++allocations_made_;
    publish(*offset);
  }
  return offset;
}

std::byte* Heap::allocate(std::uint64_t bytes, std::uint64_t alignment, const Agree& agree,
                          const std::function<void(std::byte*)>& fill) {
  const std::optional<std::uint64_t> offset = place(bytes, std::max(alignment, kAlignment));
  std::string failure = offset ? "" : "no free range is large enough";
  bool all_can = offset.has_value();

  const bool grows = offset && *offset + bytes > committed_;
  Chunk chunk{start_ + committed_, 0};
  if (grows) {
    // A network's window takes only so many chunks. Growing by half reaches 1 TiB in 30 of them.
    const std::uint64_t ample = window_.is_sparse() ? committed_ + committed_ / 2 : 0;
    chunk.bytes = std::min(round_up(std::max(*offset + bytes, ample), kGrowthBytes),
                           round_up(allocator_.limit(), kWindowGranule)) -
                  committed_;
    failure = failure_of([&] { window_.commit(chunk); });
    all_can = agree(failure.empty());
    if (all_can) {
      failure = failure_of([&] {
        for (const int pe : neighbours_) window_.follow(pe, chunk);
      });
      all_can = agree(failure.empty());
    }
    if (all_can) {
      window_.withdraw(chunk);
      on_commit_(chunk);
      committed_ += chunk.bytes;
      if (window_.has_seams()) seams_.insert(committed_);
    } else {
      window_.discard(chunk);
    }
  }
  if (all_can) fill(base() + *offset);
  if (agree(all_can)) return base() + *offset;

  if (offset) {
    const std::scoped_lock lock(mutex_);
    forget(*offset);
    --allocations_made_;  // Messages count only the blocks that the program got.
  }
  throw OutOfMemory("out of memory: ", format_bytes(bytes), " asked for, with ",
                    format_bytes(allocator_.used()), " in use and a limit of ",
                    format_bytes(allocator_.limit()), " (",
                    failure.empty() ? "another PE could not allocate" : failure, ")");
}

void Heap::forget(std::uint64_t offset) {
  const std::scoped_lock lock(mutex_);
  allocator_.release(offset);
  numbers_.erase(offset);
  publish(offset);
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

void Heap::release(const void* pointer) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t offset = offset_of(pointer);
  recently_freed_.push_front({offset, allocator_.size_of(offset), numbers_.at(offset)});
  if (recently_freed_.size() > kFreesRemembered) recently_freed_.pop_back();
  forget(offset);
}

/// Rewrites the table from the block at `changed` on. Each store releases, so a reader that sees
/// one of them also sees the odd version before it.
void Heap::publish(std::uint64_t changed) {
  const auto& blocks = allocator_.blocks();
  const std::uintptr_t origin = address_of(base());
  const auto set = [&](std::uint64_t index, std::uint64_t offset, std::uint64_t bytes) {
    device::store_relaxed(&table_.live[index].begin, origin + offset);
    device::store_relaxed(&table_.live[index].end, origin + offset + bytes);
  };
  device::store_relaxed(&table_.version, table_.version + 1);
  const bool was_exact = std::exchange(table_is_exact_, blocks.size() <= Allocations::kCapacity);
  if (table_is_exact_) {
    std::uint64_t index = blocks.size();
    for (auto block = blocks.rbegin();
         block != blocks.rend() && (!was_exact || block->first >= changed); ++block) {
      set(--index, block->first, block->second);
    }
  } else {
    set(0, 0, allocator_.top());
  }
  device::store_relaxed(&table_.count, std::uint64_t{table_is_exact_ ? blocks.size() : 1});
  device::store_relaxed(&table_.version, table_.version + 1);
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
