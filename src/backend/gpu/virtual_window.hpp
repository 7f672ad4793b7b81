#pragma once

#include <map>
#include <mutex>

#include "backend/gpu/vendor.hpp"
#include "backend/memory_limits.hpp"
#include "backend/program_memory.hpp"

namespace anyshmem::detail::vendor {

/// A window on the virtual-memory calls: addresses are reserved once, and each chunk is an
/// allocation that peers receive as a file descriptor.
class VirtualWindow final : public Window {
 public:
  /// `for_gpudirect` asks for the flag without which CUDA lets no network card use a chunk.
  VirtualWindow(const Context& context, Node& node, std::uint64_t key, std::uint64_t bytes,
                bool shared, bool for_gpudirect)
      : context_(context),
        node_(node),
        key_(key),
        bytes_(bytes),
        shared_(shared),
        for_gpudirect_(for_gpudirect),
        location_{hipMemLocationTypeDevice, context.device()},
        base_(reserve(kSelf)) {}

  [[nodiscard]] std::byte* base() const override { return base_; }
  std::byte* attach(int pe) override { return reserve(pe); }

  void commit(Chunk chunk) override {
    const Context::Scope scope(context_);
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypeUncached;
    properties.location = location_;
    properties.allocFlags.gpuDirectRDMACapable = for_gpudirect_ ? 1 : 0;
    if (shared_) properties.requestedHandleTypes = hipMemHandleTypePosixFileDescriptor;
    hipMemGenericAllocationHandle_t created = nullptr;
    check_hip(hipMemCreate(&created, chunk.bytes, &properties, 0), "cannot allocate ",
              format_bytes(chunk.bytes), " on the GPU");
    const AllocationHandle handle(created);  // A mapping keeps the memory.
    map(kSelf, chunk, handle);
    if (shared_) node_.offer(key_ + chunk.offset, export_allocation(handle).get());
  }

  void follow(int pe, Chunk chunk) override {
    map_peer(pe, chunk, node_.fetch(pe, key_ + chunk.offset).fd.get());
  }

  void withdraw(Chunk chunk) override { node_.withdraw(key_ + chunk.offset); }

  void discard(Chunk chunk) override {
    withdraw(chunk);
    unmap(chunk);
  }

  void map_own(std::uint64_t offset, const ProgramAllocation& allocation) override {
    const Context::Scope scope(context_);
    map(kSelf, {offset, allocation.bytes}, retain_allocation(allocation.address));
  }

  void map_peer(int pe, Chunk chunk, int fd) override {
    const Context::Scope scope(context_);
    hipMemGenericAllocationHandle_t imported = nullptr;
    check_hip(hipMemImportFromShareableHandle(&imported, pointer_to<void>(fd),
                                              hipMemHandleTypePosixFileDescriptor),
              "cannot open the GPU memory of PE ", pe);
    map(pe, chunk, AllocationHandle(imported));
  }

  void unmap(Chunk range) override {
    const Context::Scope scope(context_);
    const std::scoped_lock lock(mutex_);
    mapped_.erase(mapped_.lower_bound(range.offset), mapped_.lower_bound(range.end()));
  }

 private:
  static constexpr int kSelf = -1;

  // These two fail only if the GPU is already lost.
  struct FreeAddresses {
    std::size_t bytes;
    void operator()(void* start) const { succeeded(hipMemAddressFree(start, bytes)); }
  };
  struct UnmapChunk {
    std::size_t bytes;
    void operator()(void* at) const { succeeded(hipMemUnmap(at, bytes)); }
  };

  struct View {
    std::unique_ptr<void, FreeAddresses> addresses;
    std::byte* base;
  };

  std::byte* reserve(int pe) {
    const Context::Scope scope(context_);
    const std::uint64_t alignment = pe == kSelf ? window_alignment(bytes_) : kWindowGranule;
    const std::uint64_t padded = bytes_ + alignment - kWindowGranule;
    void* start = nullptr;
    check_hip(hipMemAddressReserve(&start, padded, kWindowGranule, nullptr, 0), "cannot reserve ",
              format_bytes(padded), " of GPU addresses", limits_behind(ENOMEM));
    const std::scoped_lock lock(mutex_);
    std::byte* base = pointer_to(round_up(address_of(start), alignment));
    views_.insert_or_assign(pe, View{{start, FreeAddresses{padded}}, base});
    return base;
  }

  void map(int pe, Chunk chunk, const AllocationHandle& handle) {
    const std::scoped_lock lock(mutex_);
    std::byte* at = views_.at(pe).base + chunk.offset;
    check_hip(hipMemMap(at, chunk.bytes, 0, handle.get(), 0), "cannot map GPU memory");
    mapped_.emplace(chunk.offset, std::unique_ptr<void, UnmapChunk>(at, {chunk.bytes}));
    const hipMemAccessDesc access{location_, hipMemAccessFlagsProtReadWrite};
    check_hip(hipMemSetAccess(at, chunk.bytes, &access, 1), "cannot reach GPU memory");
  }

  const Context& context_;
  Node& node_;
  std::uint64_t key_;
  std::uint64_t bytes_;
  bool shared_;
  bool for_gpudirect_;
  hipMemLocation location_;
  std::mutex mutex_;
  std::map<int, View> views_;
  std::multimap<std::uint64_t, std::unique_ptr<void, UnmapChunk>> mapped_;  ///< By offset.
  std::byte* base_;
};

}  // namespace anyshmem::detail::vendor
