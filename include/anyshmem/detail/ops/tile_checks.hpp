// Checks a tile before any of it moves.
#pragma once

#include <anyshmem/detail/base/check.hpp>
#include <anyshmem/detail/ops/tile_layout.hpp>

namespace anyshmem::detail {

/// Stands for all of a tile but its addresses, where callers compare their arguments.
ANYSHMEM_INLINE std::uint64_t digest_of(const Tile& tile) {
  std::uint64_t digest = tile.each;
  const auto add = [&](std::uint64_t value) { digest = (digest + value) * 0x9e3779b97f4a7c15; };
  for (int d = 0; d < smaller(tile.ndim, int{kMaxTileDimensions}); ++d) {
    add(tile.start[d]);
    add(tile.boundary[d]);
    add(tile.dest_strides[d]);
    add(tile.source_strides[d]);
  }
  return digest;
}

/// A check that costs so little that unchecked code makes it too. There it fails with no report.
ANYSHMEM_INLINE bool insist(Call call, bool holds, const ErrorRecord& problem) {
  return require(call, holds, problem) && holds;
}

/// No coordinate, stride or size of a real tensor reaches this, and every negative one does.
inline constexpr std::size_t kAbsurdIndex = std::size_t{1} << 47;

ANYSHMEM_INLINE bool check_box(Call call, const Tile& tile) {
  if (!insist(call, tile.ndim >= 1 && tile.ndim <= kMaxTileDimensions && tile.each != 0,
              {Cause::kBadTensor, std::uint64_t(std::int64_t{tile.ndim}), tile.each})) {
    return false;
  }
  for (int d = 0; d < tile.ndim; ++d) {
    if (!insist(call, tile.start[d] <= tile.boundary[d] && tile.boundary[d] < kAbsurdIndex,
                {Cause::kBadBox, std::uint64_t(d), tile.start[d], tile.boundary[d]})) {
      return false;
    }
  }
  return true;
}

/// One tensor's part of a tile that has passed check_box(), as the further checks see it.
class TileSide {
 public:
  /// `stacked` boxes follow each other along dimension 0.
  ANYSHMEM_INLINE static TileSide dest_of(const Tile& tile, std::size_t stacked = 1) {
    return {tile, tile.dest, tile.dest_strides, stacked};
  }
  ANYSHMEM_INLINE static TileSide source_of(const Tile& tile) {
    return {tile, tile.source, tile.source_strides, 1};
  }

  /// The bytes from element 0 to the end of the box: 0 if that is empty, and at most kAbsurdSize.
  [[nodiscard]] ANYSHMEM_INLINE std::size_t reach() const {
    if (!kChecked || is_empty()) return 0;
    std::size_t elements = 1;
    for (int d = 0; d < tile_.ndim; ++d) {
      const std::size_t last = tile_.start[d] + extent(d) - 1;
      if (last != 0 && strides_[d] > kAbsurdIndex / last) return kAbsurdSize;
      elements += last * strides_[d];
    }
    return elements > kAbsurdIndex / tile_.each ? kAbsurdSize : elements * tile_.each;
  }

  /// No stride is negative. In a tensor that is written, each one also passes over all that the
  /// smaller ones span, so that no two elements coincide.
  [[nodiscard]] ANYSHMEM_INLINE bool check(Call call, bool is_written) const {
    if (is_empty()) return true;
    for (int d = 0; d < tile_.ndim; ++d) {
      if (!require(call, std::ptrdiff_t(strides_[d]) >= 0, {Cause::kBadStride, strides_[d], 0})) {
        return false;
      }
    }
    if (!require(call, reach() != kAbsurdSize, {Cause::kBadAddress, data_, kAbsurdSize})) {
      return false;
    }
    for (int d = 0; is_written && d < tile_.ndim; ++d) {
      std::size_t span = 1;
      for (int e = 0; e < tile_.ndim; ++e) {
        if (is_inside(e, d)) span += (extent(e) - 1) * strides_[e];
      }
      if (!require(call, extent(d) == 1 || strides_[d] >= span,
                   {Cause::kBadStride, strides_[d], span})) {
        return false;
      }
    }
    return true;
  }

  /// Whether an element of the box holds this byte. It may miss one where elements interleave.
  [[nodiscard]] ANYSHMEM_INLINE bool holds(std::uintptr_t address) const {
    std::size_t offset = address - data_;
    for (int d = 0; d < tile_.ndim; ++d) offset -= tile_.start[d] * strides_[d] * tile_.each;
    // From the largest stride to the smallest.
    for (int place = 0; place < tile_.ndim; ++place) {
      for (int d = 0; d < tile_.ndim; ++d) {
        int outside = 0;
        for (int e = 0; e < tile_.ndim; ++e) outside += is_inside(d, e) ? 1 : 0;
        const std::size_t step = strides_[d] * tile_.each;
        if (outside == place && step != 0) offset -= smaller(offset / step, extent(d) - 1) * step;
      }
    }
    return offset < tile_.each;
  }

 private:
  ANYSHMEM_INLINE TileSide(const Tile& tile, const void* data, const std::size_t* strides,
                           std::size_t stacked)
      : tile_(tile), data_(address_of(data)), strides_(strides), stacked_(stacked) {}

  [[nodiscard]] ANYSHMEM_INLINE std::size_t extent(int d) const {
    return tile_.extent(d) * (d == 0 ? stacked_ : 1);
  }
  [[nodiscard]] ANYSHMEM_INLINE bool is_empty() const {
    for (int d = 0; d < tile_.ndim; ++d) {
      if (extent(d) == 0) return true;
    }
    return false;
  }
  /// Orders the dimensions by their strides.
  [[nodiscard]] ANYSHMEM_INLINE bool is_inside(int d, int other) const {
    return strides_[d] < strides_[other] || (strides_[d] == strides_[other] && d > other);
  }

  const Tile& tile_;
  std::uintptr_t data_;
  const std::size_t* strides_;
  std::size_t stacked_;
};

/// All that can be wrong with a tile, wherever its tensors are.
ANYSHMEM_INLINE bool check_tile(Call call, const Tile& tile, std::size_t stacked = 1) {
  return check_box(call, tile) &&
         (!kChecked || (TileSide::dest_of(tile, stacked).check(call, true) &&
                        TileSide::source_of(tile).check(call, false)));
}

}  // namespace anyshmem::detail
