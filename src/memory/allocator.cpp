#include "memory/allocator.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

/// How many holes that are large enough, but perhaps ill aligned, to try before a larger one.
constexpr int kTightHolesToTry = 8;

void require_power_of_two(std::uint64_t alignment) {
  if (!std::has_single_bit(alignment)) {
    throw Error("alignment ", alignment, " is not a power of two");
  }
}

void require_bytes(std::uint64_t bytes) {
  if (bytes == 0) throw Error("a block of the heap cannot have 0 bytes");
}

}  // namespace

Allocator::Allocator(std::uint64_t limit, std::uint64_t granule, std::uint64_t origin)
    : limit_(limit & ~(granule - 1)), granule_(granule), origin_(origin) {
  require_power_of_two(granule);
}

std::optional<std::uint64_t> Allocator::allocate(std::uint64_t bytes, std::uint64_t alignment) {
  require_bytes(bytes);
  require_power_of_two(alignment);
  if (bytes > limit_) return std::nullopt;
  const auto offset = place(whole_granules(bytes), std::max(alignment, granule_));
  if (!offset) return std::nullopt;

  const auto next = blocks_.lower_bound(*offset);
  holes_.erase(hole_before(next));
  index_hole_before(blocks_.emplace_hint(next, *offset, bytes));
  index_hole_before(next);
  used_ += bytes;
  return offset;
}

Allocator::Block Allocator::release(std::uint64_t offset) {
  const auto block = live_block(offset);
  holes_.erase(hole_before(block));
  holes_.erase(hole_before(std::next(block)));
  used_ -= block->second;
  const auto next = blocks_.erase(block);
  index_hole_before(next);
  const auto [bytes, start] = hole_before(next);
  return {start, bytes};
}

std::uint64_t Allocator::size_of(std::uint64_t offset) const { return live_block(offset)->second; }

bool Allocator::resize(std::uint64_t offset, std::uint64_t bytes) {
  require_bytes(bytes);
  const auto next = std::next(live_block(offset));
  if (bytes > (next == blocks_.end() ? limit_ : next->first) - offset) return false;
  holes_.erase(hole_before(next));
  used_ -= std::exchange(blocks_.at(offset), bytes);
  used_ += bytes;
  index_hole_before(next);
  return true;
}

std::optional<Allocator::Block> Allocator::find(std::uint64_t offset) const {
  const auto next = blocks_.upper_bound(offset);
  if (next == blocks_.begin()) return std::nullopt;
  const auto [start, bytes] = *std::prev(next);
  if (offset - start >= bytes) return std::nullopt;
  return Block{start, bytes};
}

std::uint64_t Allocator::top() const { return hole_before(blocks_.end()).second; }

// Cannot overflow: `bytes` is at most the limit, which is a multiple of the granule.
std::uint64_t Allocator::whole_granules(std::uint64_t bytes) const {
  return (bytes + (granule_ - 1)) & ~(granule_ - 1);
}

Allocator::Blocks::const_iterator Allocator::live_block(std::uint64_t offset) const {
  const auto block = blocks_.find(offset);
  if (block != blocks_.end()) return block;
  if (const auto around = find(offset)) {
    throw Error("heap offset ", offset, " is ", offset - around->offset,
                " bytes into an allocation, not at its start");
  }
  throw Error("heap offset ", offset, " is not allocated; was it freed already?");
}

// The hole before end() is the free space above the top, which is never in the index.
Allocator::Hole Allocator::hole_before(Blocks::const_iterator block) const {
  std::uint64_t start = 0;
  if (block != blocks_.begin()) {
    const auto [offset, bytes] = *std::prev(block);
    start = offset + whole_granules(bytes);
  }
  return {(block == blocks_.end() ? limit_ : block->first) - start, start};
}

void Allocator::index_hole_before(Blocks::const_iterator block) {
  const Hole hole = hole_before(block);
  if (block != blocks_.end() && hole.first > 0) holes_.insert(hole);
}

std::optional<std::uint64_t> Allocator::place(std::uint64_t extent, std::uint64_t alignment) const {
  const auto fit = [&](const Hole& hole) -> std::optional<std::uint64_t> {
    const auto [size, start] = hole;
    const std::uint64_t padding = -(origin_ + start) & (alignment - 1);
    if (padding > size || extent > size - padding) return std::nullopt;
    return start + padding;
  };

  auto tight = holes_.lower_bound({extent, 0});
  for (int tried = 0; tried < kTightHolesToTry && tight != holes_.end(); ++tried, ++tight) {
    if (const auto offset = fit(*tight)) return offset;
  }
  if (const std::uint64_t worst_padding = alignment - granule_; worst_padding <= limit_ - extent) {
    const auto roomy = holes_.lower_bound({extent + worst_padding, 0});
    if (roomy != holes_.end()) return fit(*roomy);
  }
  if (const auto offset = fit(hole_before(blocks_.end()))) return offset;
  // This linear search runs only when the allocation would otherwise fail.
  for (; tight != holes_.end(); ++tight) {
    if (const auto offset = fit(*tight)) return offset;
  }
  return std::nullopt;
}

}  // namespace anyshmem::detail
