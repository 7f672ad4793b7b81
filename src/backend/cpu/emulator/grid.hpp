#pragma once

#include <compat/cpu/detail/launch.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>

namespace anyshmem::detail::cpu {

inline std::uint64_t volume(dim3 extent) { return std::uint64_t{extent.x} * extent.y * extent.z; }

inline uint3 position(std::uint64_t rank, dim3 extent) {
  const std::uint64_t row = rank / extent.x;
  return {static_cast<unsigned>(rank % extent.x), static_cast<unsigned>(row % extent.y),
          static_cast<unsigned>(row / extent.y)};
}

/// One run of a kernel. Each resident work-group has an OS thread, which takes the next work-group
/// in order when its own ends.
class Grid {
 public:
  Grid(const Closure& kernel, const Geometry& geometry, bool cooperative)
      : kernel_(kernel), geometry_(geometry), cooperative_(cooperative) {}

  /// Runs work-groups on the calling thread and on pooled ones until all have ended.
  void run();

  /// The barrier over all work-groups. One thread of each calls it.
  void sync();

  [[nodiscard]] const Closure& kernel() const { return kernel_; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] bool cooperative() const { return cooperative_; }
  [[nodiscard]] std::uint64_t group_count() const { return volume(geometry_.grid); }

 private:
  class Pool;

  void work();

  const Closure& kernel_;
  Geometry geometry_;
  bool cooperative_;
  std::atomic<std::uint64_t> next_group_ = 0;
  std::atomic<std::uint64_t> arrivals_ = 0;
  std::atomic<bool> some_group_ended_ = false;

  // Under the pool's lock.
  unsigned helpers_requested_ = 0;
  unsigned helpers_at_work_ = 0;
  std::condition_variable helpers_left_;
};

}  // namespace anyshmem::detail::cpu
