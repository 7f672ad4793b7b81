// Cooperative groups on the cpu device: the grid, the work-group, and parts of a wave.
#pragma once

#include "hip_runtime.h"

namespace cooperative_groups {

class thread_group {
 public:
  [[nodiscard]] unsigned size() const { return static_cast<unsigned>(size_); }
  [[nodiscard]] unsigned num_threads() const { return size(); }
  [[nodiscard]] unsigned thread_rank() const { return static_cast<unsigned>(rank_); }

  void sync() const { sync_(lanes_); }

 protected:
  using Sync = void (*)(std::uint64_t lanes);
  thread_group(std::uint64_t size, std::uint64_t rank, Sync sync, std::uint64_t lanes = 0)
      : size_(size), rank_(rank), sync_(sync), lanes_(lanes) {}
  [[nodiscard]] std::uint64_t lanes() const { return lanes_; }

 private:
  std::uint64_t size_;
  std::uint64_t rank_;
  Sync sync_;
  std::uint64_t lanes_;
};

class thread_block : public thread_group {
 public:
  thread_block()
      : thread_group(anyshmem::detail::cpu::group_size(), anyshmem::detail::cpu::thread_rank(),
                     [](std::uint64_t) { __syncthreads(); }) {}
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

class grid_group : public thread_group {
 public:
  grid_group()
      : thread_group(num_blocks() * thread_block().size(),
                     block_rank() * thread_block().size() + thread_block().thread_rank(),
                     [](std::uint64_t) { anyshmem::detail::cpu::sync_grid(); }) {}
  [[nodiscard]] bool is_valid() const { return anyshmem::detail::cpu::is_cooperative(); }
  static std::uint64_t num_blocks() { return anyshmem::detail::cpu::group_count(); }
  static std::uint64_t block_rank() { return anyshmem::detail::cpu::group_rank(); }
  static dim3 group_dim() { return gridDim; }
};

/// Any lanes of one wave, ranked in lane order.
class coalesced_group : public thread_group {
 public:
  explicit coalesced_group(std::uint64_t members)
      : thread_group(
            count(members), count(members & ((std::uint64_t{1} << __lane_id()) - 1)),
            [](std::uint64_t mask) { __syncwarp(mask); }, members) {}

  template <class T>
  [[nodiscard]] T shfl(T value, unsigned rank) const {
    return from(value, rank % size());
  }
  template <class T>
  [[nodiscard]] T shfl_up(T value, unsigned delta) const {
    return from(value, thread_rank() - delta);
  }
  template <class T>
  [[nodiscard]] T shfl_down(T value, unsigned delta) const {
    return from(value, thread_rank() + delta);
  }
  template <class T>
  [[nodiscard]] T shfl_xor(T value, unsigned bits) const {
    return from(value, thread_rank() ^ bits);
  }
  [[nodiscard]] int any(int predicate) const { return __any_sync(lanes(), predicate); }
  [[nodiscard]] int all(int predicate) const { return __all_sync(lanes(), predicate); }

  /// One bit per rank.
  [[nodiscard]] std::uint64_t ballot(int predicate) const {
    const std::uint64_t by_lane = __ballot_sync(lanes(), predicate);
    std::uint64_t by_rank = 0;
    for (unsigned rank = 0; rank < size(); ++rank) by_rank |= (by_lane >> lane(rank) & 1) << rank;
    return by_rank;
  }

 private:
  static unsigned count(std::uint64_t bits) { return static_cast<unsigned>(__popcll(bits)); }

  [[nodiscard]] unsigned lane(unsigned rank) const {
    std::uint64_t left = lanes();
    for (; rank > 0; --rank) left &= left - 1;
    return static_cast<unsigned>(__builtin_ctzll(left));
  }

  template <class T>
  [[nodiscard]] T from(T value, unsigned rank) const {
    return __shfl_sync(lanes(), value, rank < size() ? lane(rank) : __lane_id());
  }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline coalesced_group coalesced_threads(int line = __builtin_LINE()) {
  return coalesced_group(__activemask(line));
}

inline coalesced_group tiled_partition(const thread_group& /*parent*/, unsigned size) {
  if (size == 0 || (size & (size - 1)) != 0 || size > anyshmem::detail::cpu::wave_size()) {
    anyshmem::detail::cpu::trap("asked for a tile that is wider than a wave or no power of two");
  }
  return coalesced_group(~std::uint64_t{0} >> (64 - size) << (__lane_id() & ~(size - 1)));
}

template <unsigned Size, class Parent = void>
class thread_block_tile : public coalesced_group {
 public:
  explicit thread_block_tile(const thread_group& parent)
      : coalesced_group(tiled_partition(parent, Size)),
        tiles_((parent.size() + Size - 1) / Size),
        tile_(parent.thread_rank() / Size) {}

  static constexpr unsigned size() { return Size; }
  [[nodiscard]] unsigned meta_group_size() const { return tiles_; }
  [[nodiscard]] unsigned meta_group_rank() const { return tile_; }

 private:
  unsigned tiles_;
  unsigned tile_;
};

template <unsigned Size>
thread_block_tile<Size> tiled_partition(const thread_group& parent) {
  return thread_block_tile<Size>(parent);
}

inline void sync(const thread_group& group) { group.sync(); }
inline unsigned group_size(const thread_group& group) { return group.size(); }
inline unsigned thread_rank(const thread_group& group) { return group.thread_rank(); }

}  // namespace cooperative_groups
