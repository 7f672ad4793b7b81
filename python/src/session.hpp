// What the module keeps from init to finalize: mainly the symmetric memory that Python allocated.
//
// Freeing is collective and garbage collection is not. So dropping the last reference to a block
// frees nothing; in the next allocate or collect, the PEs free the blocks that all have dropped.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "results.hpp"

namespace anyshmem::python {

/// The heap's memory stays mapped while this lasts, even after finalize.
struct Heap : Lease {
  int gpu = -1;
  bool in_host_memory = true;
};

/// One symmetric allocation. Arrays, views of peers and DLPack capsules share it.
struct Block {
  std::byte* data;
  std::size_t bytes;
  std::shared_ptr<const Heap> heap;
};

/// The GIL guards it. Only one call at a time may open, close, allocate or collect.
class Session {
 public:
  /// Calls of these two nest by count, as those of the library do.
  static void open(Call call, anyshmem_init_options options);
  static void close(Call call);

  static bool is_open() { return current_ != nullptr; }
  /// Raises before init.
  static Session& current(Call call);

  /// Tells this session from earlier ones.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  /// The GPU's number, or -1 on the cpu device.
  [[nodiscard]] int gpu() const { return heap_->gpu; }
  [[nodiscard]] int my_pe() const { return my_pe_; }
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
  static void reset_after_fork();
  std::shared_ptr<Block> refer_to(Allocations::value_type& allocation);
  /// Reduces local values over the world, in place.
  void all_reduce(Call call, int op, std::span<std::int64_t> values) const;
  /// These two give blocks as offsets from the scratch buffer, in rising order.
  std::vector<std::int64_t> dropped_here();
  std::vector<std::int64_t> dropped_everywhere(Call call);
  std::size_t free_dropped(Call call);

  static constexpr std::size_t kScratchValues = 512;

  // Without finalize it is never destroyed: at exit the GPU's runtime may be gone.
  static inline Session* current_ = nullptr;
  static inline std::uint64_t opened_ = 0;
  static inline bool is_forked_ = false;  ///< Whether a PE forked this process during its job.

  std::uint64_t serial_ = ++opened_;
  int depth_ = 1;
  int my_pe_;
  std::shared_ptr<Heap> heap_ = std::make_shared<Heap>();
  QueuedResults results_;
  std::byte* scratch_;  // The symmetric buffer of all_reduce().
  Allocations allocations_;
  std::shared_ptr<Dropped> dropped_ = std::make_shared<Dropped>();
};

}  // namespace anyshmem::python
