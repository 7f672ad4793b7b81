#include "memory/arena.hpp"

#include <algorithm>
#include <anyshmem/abi/state.hpp>

#include "bootstrap/socket.hpp"
#include "config/settings.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {

Arena::Arena(Window& window, std::uint64_t limit, OnCommit on_commit)
    : window_(window), on_commit_(std::move(on_commit)), allocator_(limit, alignof(Team)) {}

std::uint64_t Arena::allocate(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto offset = allocator_.allocate(bytes, alignof(Team));
  if (!offset) {
    throw Error("no room for another team: ", allocator_.blocks().size(), " fill the ",
                format_bytes(allocator_.limit()), " set aside for them");
  }
  try {
    if (committed_ < allocator_.top()) grow(allocator_.top());
  } catch (const Error&) {
    allocator_.release(*offset);
    throw;
  }
  return *offset;
}

void Arena::grow(std::uint64_t end) {
  // Any neighbour may follow later, so each granule of a GPU's memory keeps a descriptor on offer.
  if (!window_.is_sparse()) make_room_for_descriptors((end - committed_) / kWindowGranule + 1);
  while (committed_ < end) {
    // A transport can register only so many chunks. Doubling reaches 1 GiB in 10 of them.
    const std::uint64_t size = committed_;
    const std::uint64_t ample = window_.is_sparse() ? std::min(size, allocator_.limit() - size) : 0;
    const Chunk chunk{size, std::max(ample, kWindowGranule)};
    window_.commit(chunk);
    on_commit_(chunk);
    committed_ += chunk.bytes;
  }
}

void Arena::release(std::uint64_t offset) {
  const std::scoped_lock lock(mutex_);
  allocator_.release(offset);
}

void Arena::follow(int pe, std::uint64_t end) {
  const std::scoped_lock lock(mutex_);
  for (std::uint64_t& followed = followed_[pe]; followed < end; followed += kWindowGranule) {
    window_.follow(pe, {followed, kWindowGranule});
  }
}

}  // namespace anyshmem::detail
