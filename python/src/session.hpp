// What the module keeps from init to finalize: mainly the symmetric memory that Python allocated.
//
// Freeing is collective and garbage collection is not. So dropping the last reference to a block
// frees nothing; at the next collective chance, the PEs free the blocks that all have dropped.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "results.hpp"

namespace anyshmem::python {

/// One symmetric allocation. Arrays, views of peers and DLPack capsules share it.
struct Block {
  std::byte* data;
  std::size_t bytes;
  /// Where the heap is. Its memory stays mapped while this lasts, even after finalize.
  host::HeapLease heap;
};

/// The GIL guards it. Only one call at a time may open, close, allocate or collect.
class Session {
 public:
  /// Like the library's, these nest by count.
  static void open(Call call, host::InitOptions options);
  static void close(Call call);

  static bool is_open() { return current_ != nullptr; }
  /// Raises before init.
  static Session& current(Call call);

  /// Tells this session from earlier ones.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  /// The GPU's number, or -1 on the cpu device.
  [[nodiscard]] int gpu() const { return heap_.gpu; }
  QueuedResults& results() { return results_; }

  /// Collective.
  std::shared_ptr<Block> allocate(Call call, std::size_t bytes, bool zeroed);
  /// Collective. Frees the blocks that no PE refers to, and returns their size.
  std::size_t collect(Call call);

  /// The block around a symmetric address, or an empty one if C++ code allocated it.
  [[nodiscard]] std::shared_ptr<Block> block_at(const void* address);

 private:
  struct Allocation {
    std::size_t bytes;
    std::weak_ptr<Block> users;
  };
  using Allocations = std::map<std::byte*, Allocation>;

  /// The blocks whose last reference has gone. That happens on any thread, with or without the GIL.
  struct Dropped {
    std::mutex mutex;
    std::set<std::byte*> blocks;
  };

  explicit Session(Call call);
  static void leave_to_parent();
  std::shared_ptr<Block> refer_to(Allocations::value_type& allocation);
  /// Combines the PEs' votes, in place.
  void agree(Call call, detail::Reduction op, std::span<std::int64_t> votes) const;
  /// As distances from the ballot, in rising order.
  std::vector<std::int64_t> dropped_here();
  std::vector<std::int64_t> dropped_everywhere(Call call);
  std::size_t free_dropped(Call call);

  static constexpr std::size_t kBallotVotes = 512;

  // Without finalize it is never destroyed: at exit the GPU's runtime may be gone.
  static inline Session* current_ = nullptr;
  static inline std::uint64_t opened_ = 0;
  static inline bool is_forked_ = false;  ///< From a PE, in the course of its job.

  std::uint64_t serial_ = ++opened_;
  int depth_ = 1;
  host::HeapLease heap_;
  QueuedResults results_;
  std::int64_t* ballot_;  // Symmetric.
  Allocations allocations_;
  std::shared_ptr<Dropped> dropped_ = std::make_shared<Dropped>();
};

}  // namespace anyshmem::python
