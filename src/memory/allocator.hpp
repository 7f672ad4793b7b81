#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace anyshmem::detail {

/// Allocates offsets in [0, limit). The same calls give the same offsets, which is what makes the
/// heap symmetric. It never touches the heap itself, which may be a GPU's. Not thread-safe.
///
/// It takes the smallest hole that fits, and raises the top only when it finds none.
class Allocator {
 public:
  struct Block {
    std::uint64_t offset;
    std::uint64_t bytes;
  };

  /// Blocks start at multiples of `granule`, a power of two, and occupy whole granules. Make it the
  /// usual alignment: for stricter ones, the search for a hole trades thoroughness for time.
  /// Alignments hold for an offset plus `origin`, which is a multiple of the granule.
  explicit Allocator(std::uint64_t limit, std::uint64_t granule = 16, std::uint64_t origin = 0);

  /// Returns nothing only if no free range fits. Throws on zero bytes, or an alignment that is not
  /// a power of two.
  std::optional<std::uint64_t> allocate(std::uint64_t bytes, std::uint64_t alignment);

  /// These three throw unless a live block starts at `offset`.
  /// Returns the free range that the block has become part of.
  Block release(std::uint64_t offset);
  /// The size that was asked for.
  [[nodiscard]] std::uint64_t size_of(std::uint64_t offset) const;
  /// Grows or shrinks a block where it is. False, with nothing changed, if there is no room.
  bool resize(std::uint64_t offset, std::uint64_t bytes);

  /// The live block that holds the byte at `offset`.
  [[nodiscard]] std::optional<Block> find(std::uint64_t offset) const;
  /// Live blocks in address order, as offset and size.
  [[nodiscard]] const std::map<std::uint64_t, std::uint64_t>& blocks() const { return blocks_; }

  /// The end of the last live block's last granule.
  [[nodiscard]] std::uint64_t top() const;
  /// The sum of the live blocks' sizes.
  [[nodiscard]] std::uint64_t used() const { return used_; }
  [[nodiscard]] std::uint64_t limit() const { return limit_; }

 private:
  using Blocks = std::map<std::uint64_t, std::uint64_t>;
  using Hole = std::pair<std::uint64_t, std::uint64_t>;  // Size, then offset.

  [[nodiscard]] std::uint64_t whole_granules(std::uint64_t bytes) const;
  [[nodiscard]] Blocks::const_iterator live_block(std::uint64_t offset) const;
  [[nodiscard]] Hole hole_before(Blocks::const_iterator block) const;
  [[nodiscard]] std::optional<std::uint64_t> place(std::uint64_t extent,
                                                   std::uint64_t alignment) const;
  void index_hole_before(Blocks::const_iterator block);

  std::uint64_t limit_;
  std::uint64_t granule_;
  std::uint64_t origin_;
  std::uint64_t used_ = 0;
  Blocks blocks_;
  /// An index of the gaps below the top. A hole is whatever lies between two neighbouring blocks,
  /// so holes coalesce by definition.
  std::set<Hole> holes_;
};

}  // namespace anyshmem::detail
