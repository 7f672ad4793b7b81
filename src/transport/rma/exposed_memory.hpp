#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "transport/transport.hpp"

namespace anyshmem::detail {

/// The pieces of this PE's windows that are registered with the network. Thread-safe.
///
/// The heaps of all PEs gain and lose the same pieces in the same collective calls. So a change
/// here also tells which of the peers' keys are out of date, and no message has to.
class ExposedMemory {
 public:
  explicit ExposedMemory(RemoteMemory& memory) : memory_(memory) {}

  /// A piece that is exposed already stays registered, but counts as changed, since a peer may
  /// have registered it anew. One thread at a time calls these two.
  void add(std::uint64_t offset, std::span<std::byte> memory);
  /// Does nothing unless a piece starts at `offset`.
  void remove(std::uint64_t offset);
  /// Deregisters all.
  void clear();

  [[nodiscard]] ExposedPiece piece_at(std::uint64_t offset) const;
  /// How many bytes lie between a local address and the end of its piece; 0 if it is in none.
  [[nodiscard]] std::uint64_t bytes_from(const std::byte* address) const;

  /// The offsets of the pieces that have changed since the last call.
  std::set<std::uint64_t> take_changes();

 private:
  struct Entry {
    std::span<std::byte> memory;  ///< Empty if the network has refused it.
    RemoteMemory::Key key{};
  };

  void note_change(std::uint64_t offset);

  RemoteMemory& memory_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Entry> by_offset_;
  std::map<const std::byte*, const std::byte*> ends_;  ///< By the piece's address.
  std::set<std::uint64_t> changes_;
  std::atomic<bool> has_changes_ = false;
};

}  // namespace anyshmem::detail
