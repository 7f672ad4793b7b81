#include "backend/gpu/vendor.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "backend/cuda/driver.hpp"

namespace anyshmem::detail::vendor {

/// The primary context keeps its handle when it starts again, but no id is used twice.
static std::function<bool()> make_reset_check(CUcontext primary) {
  unsigned long long first = 0;
  check_hip(ANYSHMEM_DRIVER(cuCtxGetId, 12000, primary, &first), "cuCtxGetId");
  return [primary, first] {
    unsigned long long id = 0;
    const cudaError_t result = ANYSHMEM_DRIVER(cuCtxGetId, 12000, primary, &id);
    if (result == cudaSuccess) return id != first;
    // Any other error is a kernel's fault, which the next call reports.
    return result == cudaErrorContextIsDestroyed || result == cudaErrorDeviceUninitialized;
  };
}

Context::Context(int device, Kind kind) : device_(device), kind_(kind) {
  CUcontext context = nullptr;
  check_hip(ANYSHMEM_DRIVER(cuDevicePrimaryCtxRetain, 7000, &context, device),
            "cannot use the GPU's context");
  was_reset_ = make_reset_check(context);
  if (kind == kPrivate) {
    // The shared Context keeps the primary context alive, so this reference can go.
    check_hip(ANYSHMEM_DRIVER(cuDevicePrimaryCtxRelease, 11000, device),
              "cannot release a context");
    check_hip(ANYSHMEM_DRIVER(cuCtxCreate, 3020, &context, 0U, device),
              "cannot make a GPU context for the proxy");
    check_hip(ANYSHMEM_DRIVER(cuCtxPopCurrent, 4000, &context), "cuCtxPopCurrent");
  }
  handle_ = context;
}

// The results are ignored, since these calls fail only if the context is already lost.
Context::~Context() {
  static_cast<void>(kind_ == kShared
                        ? ANYSHMEM_DRIVER(cuDevicePrimaryCtxRelease, 11000, device_)
                        : ANYSHMEM_DRIVER(cuCtxDestroy, 4000, static_cast<CUcontext>(handle_)));
}

static CUcontext current_context() {
  CUcontext context = nullptr;
  check_hip(ANYSHMEM_DRIVER(cuCtxGetCurrent, 4000, &context), "cuCtxGetCurrent");
  return context;
}

bool Context::is_current() const { return current_context() == handle_; }

// If the push fails, so does the call that the scope was opened for, and that one reports it.
Context::Scope::Scope(const Context& context) {
  auto mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  is_pushed_ = ANYSHMEM_DRIVER(cuCtxPushCurrent, 4000, CUcontext(context.handle_)) == cudaSuccess;
  static_cast<void>(ANYSHMEM_DRIVER(cuThreadExchangeStreamCaptureMode, 10010, &mode));
  previous_mode_ = mode;
}

Context::Scope::~Scope() {
  auto mode = CUstreamCaptureMode(previous_mode_);
  CUcontext context = nullptr;
  static_cast<void>(ANYSHMEM_DRIVER(cuThreadExchangeStreamCaptureMode, 10010, &mode));
  if (is_pushed_) static_cast<void>(ANYSHMEM_DRIVER(cuCtxPopCurrent, 4000, &context));
}

static bool has_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check_hip(cudaDeviceGetAttribute(&value, attribute, device), "cannot ask GPU ", device,
            " for attribute ", int(attribute));
  return value != 0;
}

Obstacles obstacles(int device) {
  return {.calls_block = true,
          .contexts_take_turns = !has_attribute(cudaDevAttrMpsEnabled, device)};
}

bool has_chosen_device(bool /*assigned*/) { return current_context() != nullptr; }

/// A driver that does not know an attribute does not have the feature.
static int optional_attribute(CUdevice_attribute attribute, int device) {
  int value = 0;
  const cudaError_t result = ANYSHMEM_DRIVER(cuDeviceGetAttribute, 2000, &value, attribute, device);
  return result == cudaSuccess ? value : 0;
}

static RdmaFacts rdma_facts(const Settings& settings, int device) {
  const bool is_wanted =
      settings.ucx_rma != UcxRma::kOff &&
      (settings.transport == TransportKind::kAuto || settings.transport == TransportKind::kUcx);
  const bool has_gpudirect =
      optional_attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, device) != 0;
  const bool is_ordered = optional_attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING,
                                             device) >= CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER;
  const bool can_flush =
      (optional_attribute(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS, device) &
       CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST) != 0;
  return {RdmaFacts::Memory::kCuda, is_wanted && has_gpudirect && (is_ordered || can_flush),
          !is_ordered && can_flush};
}

void flush_rdma_writes(int /*device*/) {
  check_hip(ANYSHMEM_DRIVER(cuFlushGPUDirectRDMAWrites, 11030,
                            CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                            CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER),
            "cannot flush the network's writes to the GPU");
}

void add_facts(DeviceFacts& facts, const Settings& settings, std::uint64_t memory_bytes) {
  facts.heap_capacity = memory_bytes;
  for (const char* name : {cuda::kLaunchersShare, cuda::kMpsLimit}) {
    const char* text = std::getenv(name);
    if (text != nullptr)
      facts.percentage = int(std::clamp(std::strtol(text, nullptr, 10), 1L, 100L));
  }
  facts.rdma = rdma_facts(settings, facts.ordinal);
  // The MIG instances of a GPU have one PCI address, and cannot map each other.
  CUuuid uuid{};
  check_hip(ANYSHMEM_DRIVER(cuDeviceGetUuid, 11040, &uuid, facts.ordinal),
            "cannot identify the GPU");
  std::memcpy(facts.identity.end() - sizeof uuid, &uuid, sizeof uuid);
}

GpuLink link_to_gpu(int device, int peer) {
  const auto has = [&](cudaDeviceP2PAttr attribute) {
    int value = 0;
    check_hip(cudaDeviceGetP2PAttribute(&value, attribute, device, peer), "cannot ask GPU ", device,
              " about its link to GPU ", peer);
    return value != 0;
  };
  if (!has(cudaDevP2PAttrAccessSupported)) return GpuLink::kNone;
  return has(cudaDevP2PAttrNativeAtomicSupported) ? GpuLink::kAtomics : GpuLink::kStores;
}

GpuLink link_to_host(int device) {
  return has_attribute(cudaDevAttrHostNativeAtomicSupported, device) ? GpuLink::kAtomics
                                                                     : GpuLink::kStores;
}

Memory memory_of(const void* pointer, int device) {
  unsigned type = 0;  // It stays so for memory that CUDA does not know.
  int ordinal = -1;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> results{&type, &ordinal};
  check_hip(ANYSHMEM_DRIVER(cuPointerGetAttributes, 7000, 2U, attributes.data(), results.data(),
                            CUdeviceptr(address_of(pointer))),
            "cannot tell what kind of memory ", pointer, " is");
  if (type != CU_MEMORYTYPE_DEVICE) return type == 0 ? Memory::kPageable : Memory::kPinned;
  return ordinal == device ? Memory::kOwnGpu : Memory::kOtherGpu;
}

/// Peer access gives memory an address in this context, and virtual memory has access flags.
bool reaches_other_gpu(const void* pointer) {
  CUdeviceptr address = 0;
  std::uint64_t access = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
  std::array attributes{CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS};
  std::array<void*, 2> results{&address, &access};
  check_hip(ANYSHMEM_DRIVER(cuPointerGetAttributes, 7000, 2U, attributes.data(), results.data(),
                            CUdeviceptr(address_of(pointer))),
            "cannot tell whether the GPU reaches ", pointer);
  return address != 0 || access != CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
}

hipError_t copy(void* to, const void* from, std::size_t bytes, hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream);
}

/// Measured on Hopper with driver 580. A long copy within the GPU takes a kernel too, but waiting
/// for a time slice costs it less than staging through the host.
bool copies_by_kernel(Memory to, Memory from, std::size_t bytes) {
  return to == Memory::kOwnGpu && bytes <= (from == Memory::kPinned ? (32U << 10) - 1 : 64U << 10);
}

bool store_without_kernel(std::span<const MailboxOp> stores, hipStream_t stream) {
  std::vector<CUstreamBatchMemOpParams> writes;
  for (const MailboxOp& store : stores) {
    const unsigned width = smaller<unsigned>(store.bytes, 8);
    if ((width != 4 && width != 8) || (address_of(store.address) | store.bytes) % width != 0) {
      return false;
    }
    for (unsigned word = 0; word < store.bytes / width; ++word) {
      auto& write = writes.emplace_back().writeValue;
      write.operation =
          width == 4 ? CU_STREAM_MEM_OP_WRITE_VALUE_32 : CU_STREAM_MEM_OP_WRITE_VALUE_64;
      write.address = address_of(store.address) + std::uint64_t{word} * width;
      write.value64 = store.data[word];
    }
  }
  check_hip(ANYSHMEM_DRIVER(cuStreamBatchMemOp, 11070, stream, unsigned(writes.size()),
                            writes.data(), 0U),
            "cannot write to the GPU's memory");
  return true;
}

}  // namespace anyshmem::detail::vendor
