// The collective calls on the heap.
#include <bit>

#include "api/heap_guard.hpp"
#include "api/services.hpp"
#include "util/fork.hpp"

namespace anyshmem::detail {
namespace {

bool agree_in_world(Call call, Signature signature, bool ours) {
  return agree(call, *runtime().teams().world(kHostSide), signature, ours);
}

std::size_t largest_in_world(Call call, std::size_t bytes) {
  const Reduce<std::uint64_t> largest{Collective::kReduce, Reduction::kMax, &bytes, &bytes, 1};
  CollectiveGuard rounds(HostThread{}, call, *runtime().teams().world(kHostSide),
                         {Collective::kMalloc});
  rounds.one_node ? reduce_small_in_node(rounds, largest)
                  : reduce_across_nodes(rounds, &bytes, 1, largest.op);
  return bytes;
}

/// Null if some PE has no room.
std::byte* allocate_block(Call call, Signature signature, std::size_t alignment,
                          const std::function<void(std::byte*)>& fill) {
  quiet(HostThread{}, call);
  try {
    const auto agree = [&](bool ours) { return agree_in_world(call, signature, ours); };
    return runtime().heap().allocate(signature.size, alignment, agree, fill);
  } catch (const OutOfMemory& error) {
    failure::refuse_call(call.name, error.what());
    return nullptr;
  }
}

void release_block(Call call, void* pointer) {
  const OuterTraceScope traced(call, Activity::kHeap);
  Heap& heap = runtime().heap();
  // First, since a bad pointer is this PE's error, not a mismatch.
  runtime().captures().revoke(pointer, heap.size_of(pointer), Revoked::kMemory);
  const Signature signature{Collective::kFree, 0, address_of(pointer) - address_of(heap.base())};
  quiet(HostThread{}, call);
  heap.release(pointer, [&](bool ours) { return agree_in_world(call, signature, ours); });
}

}  // namespace

void* host::allocate(Call call, std::size_t count, std::size_t each, std::size_t alignment,
                     bool zeroed) {
  return in_job(call, [&]() -> void* {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, each, &bytes)) bytes = kAbsurdSize;
    if (!state().job->strict) bytes = largest_in_world(call, bytes);
    if (bytes == 0) return nullptr;
    if (!std::has_single_bit(alignment) || alignment > kMaxAlignment) {
      failure::refuse_call(call.name, concat("the alignment, ", alignment,
                                             ", must be a power of two up to ", kMaxAlignment));
      return nullptr;
    }
    const HeapGuard turn(call);
    const OuterTraceScope traced(call, Activity::kHeap, bytes);
    const Signature signature{Collective::kMalloc, unsigned(std::countr_zero(alignment)), bytes};
    return allocate_block(call, signature, alignment, [&](std::byte* block) {
      if (zeroed) AccessPool::current->zero(block, bytes);
    });
  });
}

void host::release(Call call, void* pointer) {
  if (pointer == nullptr) return;
  // The exit handlers of a forked child free what belongs to its parent.
  if (is_forked_from_job && Runtime::current == nullptr) return;
  in_job(call, [&] {
    const HeapGuard turn(call);
    release_block(call, pointer);
  });
}

void* reallocate(Call call, void* pointer, std::size_t bytes) {
  if (pointer == nullptr) return host::allocate(call, bytes, 1, 1, false);
  return in_job(call, [&]() -> void* {
    const HeapGuard turn(call);
    const OuterTraceScope traced(call, Activity::kHeap, bytes);
    const std::size_t kept = std::min(bytes, runtime().heap().size_of(pointer));
    std::byte* block = nullptr;
    if (bytes != 0) {
      const Signature signature{Collective::kRealloc, 0, bytes};
      quiet(HostThread{}, call);
      agree_in_world(call, signature, true);  // Peers' puts to the old block have landed.
      block = allocate_block(call, signature, 1,
                             [&](std::byte* to) { AccessPool::current->copy(to, pointer, kept); });
      if (block == nullptr) return nullptr;
    }
    release_block(call, pointer);
    return block;
  });
}

}  // namespace anyshmem::detail
