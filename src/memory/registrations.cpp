#include "memory/registrations.hpp"

#include <cstring>

#include "memory/buffers.hpp"

namespace anyshmem::detail {
namespace {

constexpr const char* kOtherPeFailed = "another PE could not register its memory";

}  // namespace

Registrations::Registrations(const Space& space, Chunk range, Heap& heap, Platform& platform,
                             Node& node, std::uint64_t key, const Topology& topology)
    : space_(space),
      range_(range),
      heap_(heap),
      platform_(platform),
      node_(node),
      key_(key),
      topology_(topology),
      allocator_(range.bytes, kWindowGranule) {}

void Registrations::require_unregistered(const void* memory, std::uint64_t bytes) const {
  const Chunk wanted = user_range(memory, bytes);
  for (const std::int64_t peer_offset : space_.peer_offsets) {
    if (peer_offset == kUnmapped) continue;
    if (wanted.overlaps({address_of(space_.window->base()) + peer_offset, range_.end()})) {
      throw Error("the memory at ", memory, " is symmetric already");
    }
  }
  for (const auto& [offset, entry] : entries_) {
    if (wanted.overlaps({entry.origin, entry.bytes})) {
      throw Error("the ", bytes, " bytes at ", memory, " overlap registration ", entry.number, " (",
                  entry.bytes, " bytes at ", pointer_to<void>(entry.origin), ")");
    }
  }
}

std::vector<ProgramAllocation> Registrations::allocations_in(void* memory,
                                                             std::uint64_t bytes) const {
  std::vector<ProgramAllocation> allocations;
  for (std::uint64_t found = 0; found < bytes;) {
    allocations.push_back(platform_.find_allocation(static_cast<std::byte*>(memory) + found));
    found += allocations.back().bytes;
    if (found > bytes) {
      throw Error("only whole allocations can be registered, so the length must be ", found,
                  ", not ", bytes);
    }
  }
  return allocations;
}

/// The peer's memory may consist of other pieces than ours, so each comes with its size.
void Registrations::follow(int pe, Chunk place) {
  for (Chunk piece{place.offset, 0}; piece.offset < place.end(); piece.offset = piece.end()) {
    const IpcHandle offered = node_.fetch(pe, key_ + piece.offset);
    piece.bytes = 0;
    if (offered.bytes.size() == sizeof piece.bytes) {
      std::memcpy(&piece.bytes, offered.bytes.data(), sizeof piece.bytes);
    }
    if (piece.bytes == 0 || piece.bytes > place.end() - piece.offset) {
      throw Error("PE ", pe, " has offered memory that does not fit the registration");
    }
    space_.window->map_peer(pe, piece, offered.fd.get());
  }
}

std::optional<std::string> Registrations::map_everywhere(Chunk place,
                                                         const std::vector<ProgramAllocation>& own,
                                                         const Agree& agree) {
  const auto each = [&](const auto& step) {
    std::uint64_t offset = place.offset;
    for (const ProgramAllocation& allocation : own) {
      step(offset, allocation);
      offset += allocation.bytes;
    }
  };
  const auto offer = [&](std::uint64_t offset, const ProgramAllocation& allocation) {
    space_.window->map_own(offset, allocation);
    node_.offer(key_ + offset, allocation.file.get(),
                std::as_bytes(std::span(&allocation.bytes, 1)));
  };
  const auto follow_all = [&] {
    for (const int pe : topology_.neighbours) follow(pe, place);
  };
  auto failure = failure_of([&] { each(offer); }, agree, kOtherPeFailed);
  if (!failure) failure = failure_of(follow_all, agree, kOtherPeFailed);
  each([&](std::uint64_t offset, const auto& /*allocation*/) { node_.withdraw(key_ + offset); });
  if (failure) space_.window->unmap(place);
  return failure;
}

std::byte* Registrations::add(void* memory, std::uint64_t bytes, const Votes& votes) {
  std::vector<ProgramAllocation> allocations;
  const auto inspect = [&] {
    if (!topology_.no_registration.empty()) throw Error(topology_.no_registration);
    require_unregistered(memory, bytes);
    allocations = allocations_in(memory, bytes);
  };
  if (const auto failure = failure_of(inspect, votes.agree, kOtherPeFailed))
    throw Refused(*failure);
  if (!votes.are_equal(bytes)) {
    throw Refused("the PEs have passed different lengths; this one has passed ", bytes);
  }

  std::unique_lock lock(mutex_);
  const std::optional<std::uint64_t> offset = allocator_.allocate(bytes, kWindowGranule);
  lock.unlock();
  if (!offset) {
    throw Refused("there are no addresses for ", format_bytes(bytes), ": registrations have ",
                  format_bytes(range_.bytes), ", of which ", format_bytes(allocator_.used()),
                  " are in use");
  }
  const Chunk place{range_.offset + *offset, bytes};
  const std::optional<std::string> failure = map_everywhere(place, allocations, votes.agree);
  lock.lock();
  if (failure) {
    allocator_.release(*offset);
    throw Refused(*failure);
  }
  entries_[*offset] = {address_of(memory), bytes, ++made_};
  lock.unlock();
  std::byte* symmetric = space_.window->base() + place.offset;
  heap_.list_beyond(symmetric, bytes);
  votes.agree(true);  // From here on, every PE's proxy accepts the range.
  return symmetric;
}

void Registrations::remove(const void* symmetric, const Votes& votes,
                           const std::function<void(std::uint64_t)>& on_removal) {
  const std::uint64_t offset = offset_of(address_of(symmetric));
  const auto entry = entries_.find(offset);
  const bool is_known = entry != entries_.end();
  const bool all_know = votes.agree(is_known);
  if (!is_known) throw Refused(symmetric, " is not the address that a live registration returned");
  if (!all_know) throw Refused("another PE has passed an address that is not registered");
  if (!votes.are_equal(offset)) {
    throw Refused("the PEs have named different registrations; this one has named registration ",
                  entry->second.number);
  }

  const Chunk place{range_.offset + offset, entry->second.bytes};
  on_removal(place.bytes);
  heap_.unlist_beyond(symmetric);
  {
    const std::scoped_lock lock(mutex_);
    entries_.erase(entry);
    allocator_.release(offset);
  }
  space_.window->unmap(place);
  votes.agree(true);  // No PE keeps the program's memory alive any more.
}

bool Registrations::holds(Chunk part) const {
  const std::uint64_t offset = part.offset - range_.offset;
  const std::scoped_lock lock(mutex_);
  const auto block = allocator_.find(offset);
  return block && entries_.contains(block->offset) &&
         part.bytes <= block->bytes - (offset - block->offset);
}

std::string Registrations::describe(std::uintptr_t address) const {
  const std::uint64_t offset = offset_of(address);
  if (offset >= range_.bytes) return "";
  const std::scoped_lock lock(mutex_);
  const auto block = allocator_.find(offset);
  if (!block || !entries_.contains(block->offset)) {
    return "outside the symmetric heap, and in no live registration";
  }
  return concat("at offset ", offset - block->offset, " of registration ",
                entries_.at(block->offset).number, " (", block->bytes, " bytes)");
}

}  // namespace anyshmem::detail
