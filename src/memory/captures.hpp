#pragma once

#include <anyshmem/abi/handles.hpp>
#include <array>
#include <map>
#include <mutex>
#include <span>

#include "memory/arena.hpp"

namespace anyshmem::detail {

/// Tracks the teams and blocks that calls in captured graphs use. The library never learns of a
/// replay, so each call gets a word that its kernels check first for revocation. Thread-safe.
class Captures {
 public:
  /// The address of a team's record and those of arrays, in any order, and null for the rest.
  using Used = std::array<const void*, 5>;

  explicit Captures(Arena& arena) : arena_(arena) {}

  /// Returns a call's revocation word. Calls that use the same addresses share one.
  const Revoked* word_for(const Used& used);

  /// Makes every captured call that uses an address in the range fail when it is replayed.
  void revoke(const void* begin, std::size_t bytes, Revoked gone);

 private:
  Arena& arena_;
  std::mutex mutex_;
  std::map<Used, Revoked*> words_;
  std::span<Revoked> unused_;
};

}  // namespace anyshmem::detail
