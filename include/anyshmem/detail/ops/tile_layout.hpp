// A tile is the same box in two tensors. This file finds the rows that it is made of.
//
// Loops over dimensions index only by their own counters, so that with a constant number of
// dimensions everything stays in registers.
#pragma once

#include <anyshmem/detail/base/rows.hpp>

namespace anyshmem::detail {

/// The elements with `start[d] <= i < boundary[d]` in each dimension d.
struct Tile {
  void* dest;  ///< Element 0 of its tensor, as is `source`.
  const void* source;
  const std::size_t* dest_strides;  ///< In elements.
  const std::size_t* source_strides;
  const std::size_t* start;
  const std::size_t* boundary;
  int ndim;
  std::size_t each;  ///< The bytes of an element.

  [[nodiscard]] ANYSHMEM_INLINE std::size_t extent(int d) const { return boundary[d] - start[d]; }
};

/// Bytes from the start of each tensor.
struct TileOffsets {
  std::size_t dest;
  std::size_t source;
};

/// A tile as planes, each of the same rows.
struct TileLayout {
  Rows rows;
  std::size_t planes;   ///< 0 if the tile is empty.
  std::uint32_t outer;  ///< A bit for each dimension along which the planes lie.
  TileOffsets first;

  [[nodiscard]] ANYSHMEM_BOTH std::size_t bytes() const { return planes * rows.count * rows.bytes; }
};

/// Joins each dimension that continues the rows, on both sides, to them.
ANYSHMEM_INLINE void merge_dimensions(const Tile& tile, TileLayout& layout) {
  Rows& rows = layout.rows;
  for (int pass = 0; pass < tile.ndim; ++pass) {
    for (int d = tile.ndim - 1; d >= 0; --d) {
      if ((layout.outer >> d & 1) == 0) continue;
      const std::size_t extent = tile.extent(d);
      const std::size_t to = tile.dest_strides[d] * tile.each;
      const std::size_t from = tile.source_strides[d] * tile.each;
      if (to == rows.bytes && from == rows.bytes) {
        rows.bytes *= extent;
      } else if (to == rows.count * rows.dest_step && from == rows.count * rows.source_step) {
        rows.count *= extent;
      } else if (to * extent == rows.dest_step && from * extent == rows.source_step) {
        rows = {rows.count * extent, rows.bytes, to, from};
      } else {
        continue;
      }
      layout.outer &= ~(1U << d);
    }
  }
}

/// A row takes all that is contiguous in both tensors, whatever the order of the dimensions. The
/// rows of a plane lie along the longest dimension that is left.
ANYSHMEM_INLINE TileLayout layout_of(const Tile& tile) {
  TileLayout layout{{1, tile.each, 0, 0}, 1, 0, {0, 0}};
  for (int d = 0; d < tile.ndim; ++d) {
    layout.first.dest += tile.start[d] * tile.dest_strides[d] * tile.each;
    layout.first.source += tile.start[d] * tile.source_strides[d] * tile.each;
    if (tile.extent(d) == 0) layout.planes = 0;
    if (tile.extent(d) > 1) layout.outer |= 1U << d;
  }
  merge_dimensions(tile, layout);
  std::uint32_t longest = 0;
  for (int d = 0; d < tile.ndim; ++d) {
    if ((layout.outer >> d & 1) == 0 || tile.extent(d) < layout.rows.count) continue;
    layout.rows = {tile.extent(d), layout.rows.bytes, tile.dest_strides[d] * tile.each,
                   tile.source_strides[d] * tile.each};
    longest = 1U << d;
  }
  layout.outer &= ~longest;
  if (layout.outer == 0) return layout;
  merge_dimensions(tile, layout);
  for (int d = 0; d < tile.ndim; ++d) {
    if ((layout.outer >> d & 1) != 0) layout.planes *= tile.extent(d);
  }
  return layout;
}

ANYSHMEM_INLINE TileOffsets plane_at(const Tile& tile, const TileLayout& layout,
                                     std::size_t plane) {
  TileOffsets at = layout.first;
  for (int d = tile.ndim - 1; d >= 0; --d) {
    if ((layout.outer >> d & 1) == 0) continue;
    const std::size_t index = plane % tile.extent(d);
    plane /= tile.extent(d);
    at.dest += index * tile.dest_strides[d] * tile.each;
    at.source += index * tile.source_strides[d] * tile.each;
  }
  return at;
}

}  // namespace anyshmem::detail
