// The host's side of AMD GPUs. It is compiled and linked, and has not run on hardware.
#include "platform/gpu/vendor.hpp"

#include <cstring>
#include <mutex>
#include <optional>
#include <vector>

namespace anyshmem::detail::vendor {
namespace {

/// HIP shares only whole allocations, so the heap cannot grow. This is rocSHMEM's default size.
constexpr std::uint64_t kDefaultHeapBytes = std::uint64_t{1} << 30;
constexpr std::uint64_t kTeamBytes = std::uint64_t{128} << 20;

/// One fine-grained allocation, which peers may access while kernels run.
class HipWindow final : public Window {
 public:
  HipWindow(const Context& context, Node& node, std::uint64_t key, std::uint64_t bytes)
      : context_(context), node_(node), key_(key) {
    const Context::Scope scope(context_);
    void* memory = nullptr;
    check_hip(hipExtMallocWithFlags(&memory, bytes, hipDeviceMallocFinegrained), "cannot allocate ",
              format_bytes(bytes), " on the GPU (ROCSHMEM_HEAP_SIZE sets the heap's size)");
    memory_.reset(memory);
    hipIpcMemHandle_t handle{};
    check_hip(hipIpcGetMemHandle(&handle, memory), "cannot share GPU memory");
    node_.offer(key_, -1, std::as_bytes(std::span(&handle, 1)));
  }

  [[nodiscard]] std::byte* base() const override { return static_cast<std::byte*>(memory_.get()); }

  std::byte* attach(int pe) override {
    const Parcel parcel = node_.fetch(pe, key_);
    hipIpcMemHandle_t handle{};
    if (parcel.bytes.size() != sizeof handle)
      throw Error("PE ", pe, " uses another version of HIP");
    std::memcpy(&handle, parcel.bytes.data(), sizeof handle);
    const Context::Scope scope(context_);
    void* view = nullptr;
    check_hip(hipIpcOpenMemHandle(&view, handle, hipIpcMemLazyEnablePeerAccess),
              "cannot open the GPU memory of PE ", pe);
    const std::scoped_lock lock(mutex_);
    views_.emplace_back(view, hipIpcCloseMemHandle);
    return static_cast<std::byte*>(view);
  }

  // All of it is there from the start.
  void commit(Chunk /*chunk*/) override {}
  void follow(int /*pe*/, Chunk /*chunk*/) override {}
  void discard(Chunk /*chunk*/) override {}

 private:
  using Owned = std::unique_ptr<void, hipError_t (*)(void*)>;

  const Context& context_;
  Node& node_;
  std::uint64_t key_;
  Owned memory_{nullptr, hipFree};
  std::mutex mutex_;
  std::vector<Owned> views_;
};

/// None for memory that HIP does not know, which is the host's.
std::optional<hipPointerAttribute_t> attributes_of(const void* pointer) {
  hipPointerAttribute_t attributes{};
  if (hipPointerGetAttributes(&attributes, pointer) == hipSuccess) return attributes;
  static_cast<void>(hipGetLastError());  // The program shares this runtime, and must not find it.
  return std::nullopt;
}

}  // namespace

// HIP has one context per device.
Context::Context(int device, Kind kind) : device_(device), kind_(kind) {}
Context::~Context() = default;

bool Context::is_current() const {
  int device = 0;
  check_hip(hipGetDevice(&device), "cannot tell the GPU in use");
  return device == device_;
}

// If one of these fails, so does the call that the scope was opened for, and that one reports it.
Context::Scope::Scope(const Context& context) {
  static_cast<void>(hipGetDevice(&previous_device_));
  static_cast<void>(hipSetDevice(context.device_));
}
Context::Scope::~Scope() { static_cast<void>(hipSetDevice(previous_device_)); }

/// HIP cannot tell a choice of device 0 from no choice.
bool has_chosen_device(bool assigned) {
  int device = 0;
  check_hip(hipGetDevice(&device), "cannot tell the GPU in use");
  return device != 0 || !assigned;
}

void add_facts(DeviceFacts& facts, const Settings& settings, std::uint64_t memory_bytes) {
  facts.heap_capacity = std::min(settings.heap_size.value_or(kDefaultHeapBytes), memory_bytes);
  facts.team_capacity = kTeamBytes;
}

std::unique_ptr<Window> make_window(const Context& context, Node& node, std::uint64_t key,
                                    std::uint64_t bytes, bool /*shared*/) {
  return std::make_unique<HipWindow>(context, node, key, bytes);
}

Obstacles obstacles(int /*device*/) { return {.copies_need_room = true}; }

GpuLink link_to_gpu(int /*device*/, int /*peer*/) { return GpuLink::kStores; }
GpuLink link_to_host(int /*device*/) { return GpuLink::kStores; }

Memory memory_of(const void* pointer, int device) {
  const auto attributes = attributes_of(pointer);
  if (!attributes || attributes->devicePointer == nullptr) return Memory::kPageable;
#if HIP_VERSION_MAJOR >= 6
  if (attributes->type != hipMemoryTypeDevice) return Memory::kPinned;
#else
  if (attributes->memoryType != hipMemoryTypeDevice) return Memory::kPinned;
#endif
  return attributes->device == device ? Memory::kOwnGpu : Memory::kOtherGpu;
}

hipStream_t make_stream(int /*device*/) {
  int least = 0;
  int greatest = 0;
  check_hip(hipDeviceGetStreamPriorityRange(&least, &greatest), "cannot read stream priorities");
  hipStream_t stream = nullptr;
  check_hip(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest),
            "cannot make a stream");
  return stream;
}

hipError_t copy(void* to, const void* from, std::size_t bytes, hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream);
}

bool copies_by_kernel(Memory /*to*/, Memory /*from*/, std::size_t bytes) {
  return bytes <= 16U << 10;
}

bool store_without_kernel(std::span<const Errand> /*stores*/, hipStream_t /*stream*/) {
  return false;
}

/// Finding a unit's State has loaded its whole code object.
void load_kernels(void* /*function*/) {}

}  // namespace anyshmem::detail::vendor
