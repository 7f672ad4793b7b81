#include "runtime/exposure.hpp"

#include <utility>

#include "diag/failure.hpp"

namespace anyshmem::detail {

OnCommit Exposure::of_arena(const Space& space) {
  return [this, &space](Chunk chunk) { expose(space, chunk); };
}

OnCommit Exposure::of_heap_chunks(const Space& space) {
  return [this, &space](Chunk chunk) {
    if (!is_elastic_) expose(space, chunk);
  };
}

PieceEvents Exposure::of_heap_pieces(const Space& space) {
  const auto taken = [this, &space](Chunk piece) {
    if (is_elastic_) expose(space, piece);
  };
  const auto returning = [this, &space](Chunk piece) {
    try {
      const std::scoped_lock lock(mutex_);
      if (proxy_ != nullptr && is_elastic_) proxy_->withdraw(space.tag | piece.offset);
    } catch (const Error& error) {
      failure::fail_job(concat("cannot take freed memory back from the network: ", error.what()));
    }
  };
  return {taken, returning};
}

void Exposure::start(Proxy& proxy, std::initializer_list<const Space*> spaces) {
  proxy_ = &proxy;
  is_elastic_ = proxy.is_elastic();
  for (const Space* space : spaces) {
    // A GPU's runtime knows each granule of an arena as an allocation of its own.
    const std::uint64_t end = space->arena.committed();
    const std::uint64_t step = space->window->is_sparse() ? end : kWindowGranule;
    for (std::uint64_t at = 0; at < end; at += step) expose(*space, {at, step});
  }
}

void Exposure::stop() {
  const std::scoped_lock lock(mutex_);
  proxy_ = nullptr;
}

void Exposure::expose(const Space& space, Chunk chunk) {
  const std::scoped_lock lock(mutex_);
  if (proxy_ == nullptr || !covers(space.tag)) return;
  try {
    const std::shared_ptr<void> gpu = is_elastic_ ? platform_.make_current() : nullptr;
    proxy_->expose(space.tag | chunk.offset, space.window->base() + chunk.offset, chunk.bytes);
  } catch (const Error& error) {
    // A window that has refused a chunk may serve nobody any more.
    if (!is_elastic_) throw JobError(error.what());
    if (std::exchange(has_warned_, true)) return;
    failure::say(concat("note: ", format_bytes(chunk.bytes), " of the heap cannot be registered (",
                        error.what(), "), so messages carry the data of such memory"));
  }
}

}  // namespace anyshmem::detail
