// A window in an AMD GPU's memory.
#include <cstring>
#include <mutex>
#include <string_view>
#include <vector>

#include "backend/gpu/vendor.hpp"

// Earlier versions have no uncached virtual memory, and take a descriptor in another way.
#if HIP_VERSION >= 70100000
#include "backend/gpu/virtual_window.hpp"
#endif

namespace anyshmem::detail::vendor {
namespace {

[[maybe_unused]] constexpr const char* kHipIsTooOld =
    "ROCSHMEM_HEAP_ALLOCATOR_TYPE=vmm_posix needs an anyshmem that was built with HIP 7.1 or later";

/// hipDeviceMallocUncached, which came with HIP 5.5.
constexpr unsigned kUncached = 3;

/// gfx1200 and gfx1201 have no pool of uncached memory, and HIP then takes coarse-grained memory
/// without saying so.
bool prefers_fine_grained(int device) {
  hipDeviceProp_t properties{};
  check_hip(hipGetDeviceProperties(&properties, device), "cannot identify the GPU");
  if (!std::string_view(properties.gcnArchName).starts_with("gfx120")) return false;
  int has_it = 0;
  check_hip(hipDeviceGetAttribute(&has_it, hipDeviceAttributeFineGrainSupport, device),
            "cannot tell what kinds of memory the GPU has");
  return has_it != 0;
}

/// Puts are plain stores, which must not stay in the sender's L2 cache.
void* allocate_uncached(int device, std::uint64_t bytes) {
  void* memory = nullptr;
  hipError_t result = prefers_fine_grained(device)
                          ? hipErrorInvalidValue
                          : hipExtMallocWithFlags(&memory, bytes, kUncached);
  if (result == hipErrorInvalidValue) {
    static_cast<void>(hipGetLastError());  // The program must not find it.
    result = hipExtMallocWithFlags(&memory, bytes, hipDeviceMallocFinegrained);
  }
  if (result == hipSuccess && memory == nullptr) result = hipErrorOutOfMemory;
  check_hip(result, "cannot allocate ", format_bytes(bytes),
            " on the GPU (ROCSHMEM_HEAP_SIZE sets the heap's size)");
  return memory;
}

/// The window is one allocation, since HIP shares only whole ones.
class HipWindow final : public Window {
 public:
  HipWindow(const Context& context, Node& node, std::uint64_t key, std::uint64_t bytes, bool shared)
      : context_(context), node_(node), key_(key) {
    const Context::Scope scope(context_);
    memory_ = context.own(allocate_uncached(context.device(), bytes),
                          [](void* memory) { return hipFree(memory); });
    if (shared) offer();
  }

  [[nodiscard]] std::byte* base() const override { return static_cast<std::byte*>(memory_.get()); }

  std::byte* attach(int pe) override {
    const IpcHandle offered = node_.fetch(pe, key_);
    hipIpcMemHandle_t handle{};
    if (offered.bytes.empty()) throw Error("HIP has refused to share the GPU memory of PE ", pe);
    if (offered.bytes.size() != sizeof handle) {
      throw Error("PE ", pe, " uses another version of HIP");
    }
    std::memcpy(&handle, offered.bytes.data(), sizeof handle);
    const Context::Scope scope(context_);
    void* view = nullptr;
    check_hip(hipIpcOpenMemHandle(&view, handle, hipIpcMemLazyEnablePeerAccess),
              "cannot open the GPU memory of PE ", pe);
    const std::scoped_lock lock(mutex_);
    views_.push_back(context_.own(view, [](void* opened) { return hipIpcCloseMemHandle(opened); }));
    return static_cast<std::byte*>(view);
  }

  // The whole window is allocated and mapped from the start, so these do nothing.
  void commit(Chunk /*chunk*/) override {}
  void follow(int /*pe*/, Chunk /*chunk*/) override {}
  void discard(Chunk /*chunk*/) override {}

 private:
  /// Some drivers and containers refuse. That is left for the peer to find, since a pair that
  /// cannot map each other can still use the proxy.
  void offer() {
    hipIpcMemHandle_t handle{};
    const bool exported = succeeded(hipIpcGetMemHandle(&handle, memory_.get()));
    node_.offer(key_, -1, std::as_bytes(std::span(&handle, exported ? 1 : 0)));
  }

  const Context& context_;
  Node& node_;
  std::uint64_t key_;
  std::shared_ptr<void> memory_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> views_;
};

}  // namespace

std::unique_ptr<Window> make_window(const Context& context, const DeviceFacts& facts, Node& node,
                                    std::uint64_t key, std::uint64_t bytes, bool shared) {
  if (!facts.has_virtual_windows)
    return std::make_unique<HipWindow>(context, node, key, bytes, shared);
#if HIP_VERSION >= 70100000
  return std::make_unique<VirtualWindow>(context, node, key, bytes, shared, false);
#else
  throw Error(kHipIsTooOld);
#endif
}

ProgramAllocation find_allocation([[maybe_unused]] void* address, [[maybe_unused]] int device) {
#if HIP_VERSION >= 70100000
  return allocation_at(address, device);
#else
  throw Error(kHipIsTooOld);
#endif
}

}  // namespace anyshmem::detail::vendor
