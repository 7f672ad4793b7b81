#pragma once

#include <anyshmem/detail/arch/arch.hpp>
#include <map>
#include <mutex>

#include "backend/window.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {

/// A range that the program has passed, as addresses. Throws Refused if there can be no such range.
inline Chunk user_range(const void* start, std::uint64_t bytes) {
  if (start == nullptr) throw Refused("the address is null");
  if (bytes == 0) throw Refused("the length is 0");
  if (bytes > ~address_of(start)) throw Refused("the length, ", bytes, ", is absurdly large");
  return {address_of(start), bytes};
}

/// The buffers that the program has registered as the local side of its calls. Any memory can be
/// that, so they only decide what these calls answer. Thread-safe; mistakes throw Refused.
class LocalBuffers {
 public:
  void add(const void* start, std::uint64_t bytes) {
    const Chunk wanted = user_range(start, bytes);
    const std::scoped_lock lock(mutex_);
    const auto next = by_end_.upper_bound(wanted.offset);
    if (next != by_end_.end() && next->second.overlaps(wanted)) {
      throw Refused("the ", bytes, " bytes at ", start, " overlap the registered buffer of ",
                    next->second.bytes, " bytes at ", pointer_to<void>(next->second.offset));
    }
    by_end_.emplace(wanted.end(), wanted);
  }

  /// Takes any address in the buffer.
  void remove(const void* inside) {
    const std::scoped_lock lock(mutex_);
    const auto next = by_end_.upper_bound(address_of(inside));
    if (next == by_end_.end() || next->second.offset > address_of(inside)) {
      throw Refused(inside, " is in no registered buffer");
    }
    by_end_.erase(next);
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    by_end_.clear();
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, Chunk> by_end_;
};

}  // namespace anyshmem::detail
