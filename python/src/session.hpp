// What the module keeps from init to finalize: mainly the symmetric memory that Python allocated.
//
// Freeing is collective and garbage collection is not. So dropping the last reference to a block
// frees nothing; at the next collective chance, the PEs free the blocks that all have dropped.
#pragma once

#include <memory>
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
  static void open(Call call, host::Meeting meeting);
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
  [[nodiscard]] std::shared_ptr<Block> block_at(const void* address) const;

 private:
  explicit Session(Call call);
  /// Leaves set the flags that are set on every PE.
  void agree(Call call, std::span<std::int16_t> flags) const;
  std::size_t free_dropped(Call call);

  static constexpr std::size_t kBallotFlags = 2048;

  // Without finalize it is never destroyed: at exit the GPU's runtime may be gone.
  static inline Session* current_ = nullptr;
  static inline std::uint64_t opened_ = 0;

  std::uint64_t serial_ = ++opened_;
  int depth_ = 1;
  host::HeapLease heap_;
  QueuedResults results_;
  std::int16_t* ballot_;                        // Symmetric.
  std::vector<std::shared_ptr<Block>> blocks_;  // In order of allocation, so alike on all PEs.
};

}  // namespace anyshmem::python
