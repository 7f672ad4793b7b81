#pragma once

#include <cstddef>
#include <cstdint>

#include "util/descriptor.hpp"
#include "util/rounding.hpp"

namespace anyshmem::detail {

/// Windows start, and grow, in multiples of this: the GPUs' page size.
inline constexpr std::uint64_t kWindowGranule = std::uint64_t{2} << 20;

/// The strictest alignment that a block of the heap may ask for.
inline constexpr std::uint64_t kMaxAlignment = std::uint64_t{1} << 30;

/// A range of a window.
struct Chunk {
  std::uint64_t offset;
  std::uint64_t bytes;

  [[nodiscard]] constexpr std::uint64_t end() const { return offset + bytes; }
  [[nodiscard]] constexpr bool overlaps(Chunk other) const {
    return offset < other.end() && other.offset < end();
  }
};

/// An allocation that the program has made with hipMemCreate, and mapped.
struct ProgramAllocation {
  void* address;
  std::uint64_t bytes;
  Descriptor file;  ///< What another process needs to map it.
};

/// A range of addresses that this PE backs with memory as needed, and its views of the same range
/// in the PEs of its node. Addresses never move. Thread-safe; failures throw Error.
class Window {
 public:
  virtual ~Window() = default;

  [[nodiscard]] virtual std::byte* base() const = 0;
  /// Where a peer's window lies here. Only what has been followed may be touched.
  virtual std::byte* attach(int pe) = 0;

  /// Backs a chunk, and offers it to the peers.
  virtual void commit(Chunk chunk) = 0;
  /// Maps a chunk that a peer has committed.
  virtual void follow(int pe, Chunk chunk) = 0;
  /// Says that every peer has followed.
  virtual void withdraw(Chunk /*chunk*/) {}
  /// Undoes whatever part of commit() and follow() has been done, and returns the memory to the
  /// system if it can. A sparse window takes any range, which stays committed. Never throws.
  virtual void discard(Chunk chunk) = 0;

  /// These put the memory of a registration at a place that is never committed. The window of a
  /// device without room for registrations need not have them.
  virtual void map_own(std::uint64_t /*offset*/, const ProgramAllocation& /*allocation*/) {
    throw Error("this window cannot hold the program's memory");
  }
  virtual void map_peer(int pe, Chunk /*chunk*/, int /*fd*/) {
    throw Error("this window cannot hold memory that PE ", pe, " has registered");
  }
  /// Undoes those two for all PEs, as far as they have been done in the range.
  virtual void unmap(Chunk /*range*/) {}

  /// Whether the GPU's runtime refuses a copy that spans two chunks.
  [[nodiscard]] virtual bool has_seams() const { return false; }
  /// Whether a committed page takes memory only once it is touched. Equal in all PEs.
  [[nodiscard]] virtual bool is_sparse() const { return false; }
};

}  // namespace anyshmem::detail
