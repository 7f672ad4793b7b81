// A window on CUDA's virtual memory calls: addresses are reserved once, and each chunk is an
// allocation that peers receive as a file descriptor.
#include <map>
#include <mutex>

#include "backend/cuda/driver.hpp"
#include "backend/gpu/vendor.hpp"
#include "backend/memory_limits.hpp"

namespace anyshmem::detail::vendor {
namespace {

using Handle = CUmemGenericAllocationHandle;
constexpr auto kByDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

// Owners of driver resources. Releasing them fails only if the context is already lost.
struct FreeAddresses {
  std::size_t bytes;
  void operator()(std::byte* base) const {
    static_cast<void>(ANYSHMEM_DRIVER(cuMemAddressFree, 10020, address_of(base), bytes));
  }
};
struct UnmapChunk {
  std::size_t bytes;
  void operator()(std::byte* at) const {
    static_cast<void>(ANYSHMEM_DRIVER(cuMemUnmap, 10020, address_of(at), bytes));
  }
};
struct ReleaseHandle {
  void operator()(const Handle* handle) const {
    static_cast<void>(ANYSHMEM_DRIVER(cuMemRelease, 10020, *handle));
  }
};

class CudaWindow final : public Window {
 public:
  CudaWindow(const Context& context, Node& node, std::uint64_t key, std::uint64_t bytes,
             bool shared)
      : context_(context),
        node_(node),
        key_(key),
        bytes_(bytes),
        shared_(shared),
        base_(reserve(kSelf)) {
    location_.type = CU_MEM_LOCATION_TYPE_DEVICE;
    location_.id = context.device();
  }

  [[nodiscard]] std::byte* base() const override { return base_; }
  std::byte* attach(int pe) override { return reserve(pe); }

  void commit(Chunk chunk) override {
    const Context::Scope scope(context_);
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = location_;
    if (shared_) properties.requestedHandleTypes = kByDescriptor;
    Handle handle{};
    check_hip(ANYSHMEM_DRIVER(cuMemCreate, 10020, &handle, chunk.bytes, &properties, 0ULL),
              "cannot allocate ", format_bytes(chunk.bytes), " on the GPU");
    const std::unique_ptr<Handle, ReleaseHandle> held(&handle);  // A mapping keeps the memory.
    map(kSelf, chunk, handle);
    if (!shared_) return;
    int fd = -1;
    check_hip(
        ANYSHMEM_DRIVER(cuMemExportToShareableHandle, 10020, &fd, handle, kByDescriptor, 0ULL),
        "cannot share GPU memory");
    node_.offer(key_ + chunk.offset, Descriptor(fd).get());
  }

  void follow(int pe, Chunk chunk) override {
    const IpcHandle offered = node_.fetch(pe, key_ + chunk.offset);
    const Context::Scope scope(context_);
    Handle handle{};
    check_hip(ANYSHMEM_DRIVER(cuMemImportFromShareableHandle, 10020, &handle,
                              pointer_to<void>(offered.fd.get()), kByDescriptor),
              "cannot open the GPU memory of PE ", pe);
    const std::unique_ptr<Handle, ReleaseHandle> held(&handle);
    map(pe, chunk, handle);
  }

  void withdraw(Chunk chunk) override { node_.withdraw(key_ + chunk.offset); }

  void discard(Chunk chunk) override {
    withdraw(chunk);
    const Context::Scope scope(context_);
    const std::scoped_lock lock(mutex_);
    mapped_.erase(chunk.offset);
  }

 private:
  static constexpr int kSelf = -1;

  struct View {
    std::unique_ptr<std::byte, FreeAddresses> addresses;
    std::byte* base;
  };

  std::byte* reserve(int pe) {
    const Context::Scope scope(context_);
    const std::uint64_t alignment = pe == kSelf ? window_alignment(bytes_) : kWindowGranule;
    const std::uint64_t padded = bytes_ + alignment - kWindowGranule;
    CUdeviceptr start = 0;
    check_hip(
        ANYSHMEM_DRIVER(cuMemAddressReserve, 10020, &start, padded, kWindowGranule, 0ULL, 0ULL),
        "cannot reserve ", format_bytes(padded), " of GPU addresses", limits_behind(ENOMEM));
    const std::scoped_lock lock(mutex_);
    std::byte* base = pointer_to(round_up(start, alignment));
    views_.insert_or_assign(pe, View{{pointer_to(start), FreeAddresses{padded}}, base});
    return base;
  }

  void map(int pe, Chunk chunk, Handle handle) {
    const std::scoped_lock lock(mutex_);
    std::byte* at = views_.at(pe).base + chunk.offset;
    check_hip(ANYSHMEM_DRIVER(cuMemMap, 10020, address_of(at), chunk.bytes, 0UL, handle, 0ULL),
              "cannot map GPU memory");
    mapped_.emplace(chunk.offset, std::unique_ptr<std::byte, UnmapChunk>(at, {chunk.bytes}));
    const CUmemAccessDesc access{location_, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check_hip(ANYSHMEM_DRIVER(cuMemSetAccess, 10020, address_of(at), chunk.bytes, &access, 1UL),
              "cannot reach GPU memory");
  }

  const Context& context_;
  Node& node_;
  std::uint64_t key_;
  std::uint64_t bytes_;
  bool shared_;
  CUmemLocation location_{};
  std::mutex mutex_;
  std::map<int, View> views_;
  std::multimap<std::uint64_t, std::unique_ptr<std::byte, UnmapChunk>> mapped_;  ///< By offset.
  std::byte* base_;
};

}  // namespace

std::unique_ptr<Window> make_window(const Context& context, Node& node, std::uint64_t key,
                                    std::uint64_t bytes, bool shared) {
  return std::make_unique<CudaWindow>(context, node, key, bytes, shared);
}

}  // namespace anyshmem::detail::vendor
