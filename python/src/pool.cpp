// The allocator beneath a torch.cuda.MemPool. PyTorch asks for segments at different times on each
// PE, while the heap's own allocation is collective. So segments are cut from arrays made earlier.
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <ranges>

#include "array.hpp"
#include "bindings.hpp"

namespace anyshmem::python {
namespace {

/// What PyTorch's caching allocator assumes of a segment.
constexpr std::size_t kSegmentAlignment = 512;

/// Any thread may call, with or without the GIL.
class Segments {
 public:
  /// It is never destroyed, since PyTorch may free a segment while the process ends.
  static Segments& instance() {
    static auto* const segments = new Segments;
    return *segments;
  }

  void offer(const std::shared_ptr<Block>& block) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(offers_, [&](const std::weak_ptr<Block>& offer) {
      const auto earlier = offer.lock();
      return earlier == nullptr || earlier->heap != block->heap;  // That heap's job has ended.
    });
    offers_.push_back(block);
  }

  /// Gives the first gap that fits in the latest block that has one, or null.
  void* take(std::size_t bytes, int gpu) {
    const std::scoped_lock lock(mutex_);
    for (const std::weak_ptr<Block>& offer : offers_ | std::views::reverse) {
      std::shared_ptr<Block> block = offer.lock();
      if (block == nullptr || block->heap->gpu != gpu) continue;
      if (std::byte* gap = find_gap(*block, bytes)) {
        taken_.emplace(gap, Segment{bytes, std::move(block)});
        return gap;
      }
    }
    return nullptr;
  }

  void give_back(void* segment) {
    const std::scoped_lock lock(mutex_);
    taken_.erase(static_cast<std::byte*>(segment));
  }

 private:
  struct Segment {
    std::size_t bytes;
    std::shared_ptr<Block> block;
  };

  [[nodiscard]] std::byte* find_gap(const Block& block, std::size_t bytes) const {
    std::byte* const end = block.data + block.bytes;
    void* start = block.data;
    for (auto next = taken_.lower_bound(block.data);; ++next) {
      const bool is_last = next == taken_.end() || next->first >= end;
      auto room = std::size_t((is_last ? end : next->first) - static_cast<std::byte*>(start));
      if (std::align(kSegmentAlignment, bytes, start, room) != nullptr) {
        return static_cast<std::byte*>(start);
      }
      if (is_last) return nullptr;
      start = next->first + next->second.bytes;
    }
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Block>> offers_;
  std::map<std::byte*, Segment> taken_;
};

// These two have the signatures of PyTorch's pluggable allocators.

void* allocate_segment(std::size_t bytes, int gpu, void* /*stream*/) {
  return Segments::instance().take(std::max<std::size_t>(bytes, 1), gpu);
}

void free_segment(void* segment, std::size_t /*bytes*/, int /*gpu*/, void* /*stream*/) {
  // PyTorch frees a segment that queued work still uses, and counts on this to wait as hipFree
  // does.
  Lease on_gpu;
  if (anyshmem_lease_gpu("memory_pool", &on_gpu.handle) != ANYSHMEM_OK) anyshmem_clear_error();
  static_cast<void>(hipDeviceSynchronize());  // If the GPU is lost, nothing runs on it.
  Segments::instance().give_back(segment);
}

}  // namespace

void bind_pool(nb::module_& module) {
  module.attr("_POOL_ALIGNMENT") = kSegmentAlignment;
  module.def(
      "_offer_to_pools",
      [](const Array& array) { Segments::instance().offer(array.live("memory_pool").block); },
      "array"_a);
  module.def("_pool_functions", [] {
    return std::pair(reinterpret_cast<std::uintptr_t>(&allocate_segment),
                     reinterpret_cast<std::uintptr_t>(&free_segment));
  });
}

}  // namespace anyshmem::python
