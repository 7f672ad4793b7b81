#pragma once

#include <array>
#include <map>
#include <mutex>
#include <span>

#include <anyshmem/abi/handles.hpp>
#include "memory/arena.hpp"

namespace anyshmem::detail {

/// The teams and blocks that captured calls use. Nobody tells the library when a graph is replayed
/// or destroyed, so each such call gets a word that its kernels read first. Thread-safe.
class Captures {
 public:
  /// The address of a team's record and those of arrays, in any order, and null for the rest.
  using Used = std::array<const void*, 3>;

  explicit Captures(Arena& arena) : arena_(arena) {}

  /// The word for a call. Calls that use the same addresses share one.
  const Revoked* word_for(const Used& used);

  /// Makes the replay of every call fail that uses an address in the range.
  void revoke(const void* begin, std::size_t bytes, Revoked gone);

 private:
  Arena& arena_;
  std::mutex mutex_;
  std::map<Used, Revoked*> words_;
  std::span<Revoked> unused_;
};

}  // namespace anyshmem::detail
