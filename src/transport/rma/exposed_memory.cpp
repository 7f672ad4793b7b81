#include "transport/rma/exposed_memory.hpp"

#include <utility>

namespace anyshmem::detail {

void ExposedMemory::note_change(std::uint64_t offset) {
  changes_.insert(offset);
  has_changes_ = true;
}

void ExposedMemory::add(std::uint64_t offset, std::span<std::byte> memory) {
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = by_offset_.try_emplace(offset);
  if (!is_new) note_change(offset);
  if (!entry->second.memory.empty()) return;
  lock.unlock();  // Pinning takes long, and the proxy must go on meanwhile.
  const RemoteMemory::Key key = memory_.register_memory(memory);
  lock.lock();
  by_offset_[offset] = {memory, key};
  ends_.emplace(memory.data(), memory.data() + memory.size());
}

void ExposedMemory::remove(std::uint64_t offset) {
  const std::scoped_lock lock(mutex_);
  note_change(offset);
  const auto entry = by_offset_.extract(offset);
  if (entry.empty() || entry.mapped().memory.empty()) return;
  ends_.erase(entry.mapped().memory.data());
  // The lock stays held, so that clear() does not return while this is under way.
  memory_.deregister_memory(entry.mapped().memory);
}

void ExposedMemory::clear() {
  const std::scoped_lock lock(mutex_);
  ends_.clear();
  for (const auto& [offset, entry] : std::exchange(by_offset_, {})) {
    if (!entry.memory.empty()) memory_.deregister_memory(entry.memory);
  }
}

ExposedPiece ExposedMemory::piece_at(std::uint64_t offset) const {
  const std::scoped_lock lock(mutex_);
  const auto next = by_offset_.upper_bound(offset);
  if (next == by_offset_.begin()) return {};
  const auto& [start, entry] = *std::prev(next);
  if (offset - start >= entry.memory.size()) return {};
  return {start, entry.memory.size(), entry.key};
}

std::uint64_t ExposedMemory::bytes_from(const std::byte* address) const {
  const std::scoped_lock lock(mutex_);
  const auto next = ends_.upper_bound(address);
  if (next == ends_.begin() || std::prev(next)->second <= address) return 0;
  return std::prev(next)->second - address;
}

std::set<std::uint64_t> ExposedMemory::take_changes() {
  if (!has_changes_) return {};
  const std::scoped_lock lock(mutex_);
  has_changes_ = false;
  return std::exchange(changes_, {});
}

}  // namespace anyshmem::detail
