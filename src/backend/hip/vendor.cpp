// The host's side of AMD GPUs. tests/hip_host runs it on the emulator.
#include "backend/gpu/vendor.hpp"

#include <algorithm>
#include <optional>

namespace anyshmem::detail::vendor {
namespace {

/// HIP shares only whole allocations, so the heap cannot grow. This is rocSHMEM's default size.
constexpr std::uint64_t kDefaultHeapBytes = std::uint64_t{1} << 30;
constexpr std::uint64_t kTeamBytes = std::uint64_t{128} << 20;

/// Up to this, HIP may copy with a kernel whatever it is asked for.
constexpr std::size_t kKernelCopyBytes = 16 << 10;

/// HSA_AMD_LINK_INFO_TYPE_XGMI, which is in no header of HIP.
constexpr std::uint32_t kXgmi = 4;

#if HIP_VERSION >= 60200000
constexpr hipMemcpyKind kByCopyEngine = hipMemcpyDeviceToDeviceNoCU;
#else
constexpr hipMemcpyKind kByCopyEngine = hipMemcpyDefault;
#endif

bool has_attribute(int device, hipDeviceAttribute_t attribute) {
  int value = 0;
  return succeeded(hipDeviceGetAttribute(&value, attribute, device)) && value != 0;
}

/// Whether a thread is on GPU 0 because it has asked for it, if HIP can tell: hipSetValidDevices
/// moves only a thread that has not called hipSetDevice.
std::optional<bool> has_set_device_0() {
#if HIP_VERSION >= 60200000
  int count = 0;
  check_hip(hipGetDeviceCount(&count), "cannot count the GPUs");
  int other = 1;
  if (count <= other || !succeeded(hipSetValidDevices(&other, 1))) return std::nullopt;
  if (current_device() == 0) return true;
  int first = 0;
  check_hip(hipSetValidDevices(&first, 1), "cannot return to GPU 0");
  return false;
#else
  return std::nullopt;
#endif
}

/// Whether the program has memory or work on the GPU. Only a deprecated call can tell.
bool is_in_use(int device) {
  unsigned flags = 0;
  int active = 0;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return succeeded(hipDevicePrimaryCtxGetState(device, &flags, &active)) && active != 0;
#pragma GCC diagnostic pop
}

bool are_on_gpus(Memory to, Memory from) { return std::min(to, from) >= Memory::kOwnGpu; }

}  // namespace

// HIP has one context per device.
Context::Context(int device, Kind kind) : device_(device), kind_(kind) {}
Context::~Context() = default;

bool Context::is_current() const { return current_device() == device_; }

// If one of these fails, so does the call that the scope was opened for, and that one reports it.
Context::Scope::Scope(const Context& context) {
  static_cast<void>(hipGetDevice(&previous_device_));
  static_cast<void>(hipSetDevice(context.device_));
  hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
  static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode));
  previous_mode_ = mode;
}

Context::Scope::~Scope() {
  auto mode = static_cast<hipStreamCaptureMode>(previous_mode_);
  static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode));
  static_cast<void>(hipSetDevice(previous_device_));
}

/// A free waits for the GPU without a lock, so no call blocks behind it.
Obstacles obstacles(int /*device*/) { return {.copies_need_room = true, .queues_are_few = true}; }

bool has_chosen_device(bool assigned) {
  if (current_device() != 0) return true;
  const std::optional<bool> has_set = has_set_device_0();
  return has_set ? *has_set || (!assigned && is_in_use(0)) : !assigned;
}

void add_facts(DeviceFacts& facts, const Settings& settings, std::uint64_t memory_bytes) {
  const std::uint64_t fixed =
      std::min(settings.heap_size.value_or(settings.fixed_heap_size.value_or(kDefaultHeapBytes)),
               memory_bytes);
  facts.has_virtual_windows = settings.virtual_heap;
  facts.heap_capacity = settings.virtual_heap ? memory_bytes : fixed;
  facts.team_capacity = kTeamBytes;
  facts.rdma = {RdmaFacts::Memory::kRocm, true, true};
}

/// The heap is uncached, so only the host data path (HDP), where PCIe enters the GPU, can hold a
/// card's writes back. A GPU that shows no register for it needs no flush.
void flush_rdma_writes(int device) {
  volatile unsigned* flush = nullptr;
  // This attribute is a pointer, though the call declares an int.
  check_hip(hipDeviceGetAttribute(reinterpret_cast<int*>(&flush), hipDeviceAttributeHdpMemFlushCntl,
                                  device),
            "cannot find the GPU's flush register");
  if (flush == nullptr) return;
  *flush = 1;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  [[maybe_unused]] const unsigned posted = *flush;  // A read does not pass the write.
}

/// HIP reports atomics for a PCIe link too, but not whether the peer would perform them atomically
/// against its own.
GpuLink link_to_gpu(int device, int peer) {
  int can_access = 0;
  check_hip(hipDeviceCanAccessPeer(&can_access, device, peer), "cannot ask for peer access");
  if (can_access == 0) return GpuLink::kNone;
  std::uint32_t type = 0;
  std::uint32_t hops = 0;
  int native = 0;
  const bool known = succeeded(hipExtGetLinkTypeAndHopCount(device, peer, &type, &hops)) &&
                     succeeded(hipDeviceGetP2PAttribute(&native, hipDevP2PAttrNativeAtomicSupported,
                                                        device, peer));
  return known && type == kXgmi && native != 0 ? GpuLink::kAtomics : GpuLink::kStores;
}

/// The host performs PCIe's atomics, and arch/hip.hpp makes all others from those.
GpuLink link_to_host(int device) {
  return has_attribute(device, hipDeviceAttributeHostNativeAtomicSupported) ? GpuLink::kAtomics
                                                                            : GpuLink::kStores;
}

/// Registered memory that the GPU sees at another address counts as pageable, since a kernel could
/// not use the pointer.
Memory memory_of(const void* pointer, int device) {
  hipPointerAttribute_t attributes{};
  if (!succeeded(hipPointerGetAttributes(&attributes, pointer)) || pointer == nullptr ||
      attributes.devicePointer != pointer) {
    return Memory::kPageable;
  }
#if HIP_VERSION >= 60000000
  if (attributes.type != hipMemoryTypeDevice) return Memory::kPinned;
#else
  if (attributes.memoryType != hipMemoryTypeDevice) return Memory::kPinned;
#endif
  return attributes.device == device ? Memory::kOwnGpu : Memory::kOtherGpu;
}

/// HIP tells whether peer access is possible, but not whether the program has enabled it.
bool reaches_other_gpu(const void* pointer) {
  hipPointerAttribute_t attributes{};
  check_hip(hipPointerGetAttributes(&attributes, pointer), "cannot tell which GPU has ", pointer);
  return attributes.isManaged != 0 ||
         link_to_gpu(current_device(), attributes.device) != GpuLink::kNone;
}

hipError_t copy(void* to, const void* from, std::size_t bytes, hipStream_t stream) {
  const int device = current_device();
  const bool within_gpus = are_on_gpus(memory_of(to, device), memory_of(from, device));
  return hipMemcpyAsync(to, from, bytes, within_gpus ? kByCopyEngine : hipMemcpyDefault, stream);
}

bool copies_by_kernel(Memory to, Memory from, std::size_t bytes) {
  return bytes <= kKernelCopyBytes || (kByCopyEngine == hipMemcpyDefault && are_on_gpus(to, from));
}

/// hipStreamWriteValue64 launches a kernel.
bool store_without_kernel(std::span<const MailboxOp> /*stores*/, hipStream_t /*stream*/) {
  return false;
}

/// Finding a unit's State has loaded its whole code object.
void load_kernels(void* /*function*/) {}

}  // namespace anyshmem::detail::vendor
