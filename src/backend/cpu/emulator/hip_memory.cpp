// HIP's calls that allocate memory. All of it is the host's, from malloc, so the
// address sanitizer sees a kernel that overruns a buffer.
#include <sys/sysinfo.h>

#include <cstdlib>

#include "device_pages.hpp"
#include "regions.hpp"
#include "streams.hpp"

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

namespace {

constexpr std::size_t kAlignment = 256;

struct sysinfo machine() {
  struct sysinfo info {};
  require(::sysinfo(&info) == 0, hipErrorUnknown);
  return info;
}

std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  void* start = nullptr;
  if (::posix_memalign(&start, kAlignment, bytes) != 0) return nullptr;
  return {start, std::free};
}

hipError_t allocate(void** pointer, std::size_t bytes, hipMemoryType type) {
  return hip_call([&] {
    out(pointer) = nullptr;
    if (bytes == 0) return;
    static const std::size_t total = machine().totalram * machine().mem_unit;
    require(bytes <= total, hipErrorOutOfMemory);
    const std::shared_ptr<void> storage =
        type == hipMemoryTypeDevice ? allocate_on_device(bytes) : allocate_on_host(bytes);
    require(storage != nullptr, hipErrorOutOfMemory);
    regions().add(storage.get(), {bytes, type, storage});
    *pointer = storage.get();
  });
}

bool is_allocated(const Regions::Region& region) {
  return region.storage != nullptr && region.origin == Regions::Origin::kOwn;
}
bool is_registered(const Regions::Region& region) { return region.storage == nullptr; }

}  // namespace

hipError_t hipMalloc(void** pointer, std::size_t bytes) {
  return allocate(pointer, bytes, hipMemoryTypeDevice);
}

hipError_t hipMallocPitch(void** pointer, std::size_t* pitch, std::size_t width,
                          std::size_t height) {
  std::size_t bytes = 0;
  const hipError_t status = hip_call([&] {
    out(pitch) = (width + kAlignment - 1) / kAlignment * kAlignment;
    require(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &bytes),
            hipErrorOutOfMemory);
  });
  return status == hipSuccess ? hipMalloc(pointer, bytes) : status;
}

hipError_t hipMallocAsync(void** pointer, std::size_t bytes, hipStream_t /*stream*/) {
  return hipMalloc(pointer, bytes);
}

hipError_t hipMallocManaged(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return allocate(pointer, bytes, hipMemoryTypeManaged);
}

hipError_t hipExtMallocWithFlags(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return hipMalloc(pointer, bytes);
}

hipError_t hipHostMalloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return allocate(pointer, bytes, hipMemoryTypeHost);
}

hipError_t hipFree(void* pointer) {
  return hip_call([&] {
    if (pointer == nullptr) return;
    const auto held = regions().take(pointer, is_allocated);
    synchronize_device();
  });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return hip_call([&] {
    // The queued work holds the memory until its turn, and a graph for as long as it exists.
    if (pointer != nullptr) submit(stream, [held = regions().take(pointer, is_allocated)] {});
  });
}

hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }

hipError_t hipHostRegister(void* pointer, std::size_t bytes, unsigned /*flags*/) {
  return hip_call([&] {
    require(pointer != nullptr && bytes != 0);
    regions().add(pointer, {bytes, hipMemoryTypeHost, nullptr});
  });
}

hipError_t hipHostUnregister(void* pointer) {
  return hip_call([&] { regions().take(pointer, is_registered, hipErrorHostMemoryNotRegistered); });
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags) {
  return hip_call([&] {
    require(flags == 0 && regions().type_of(host_pointer) == hipMemoryTypeHost);
    out(device_pointer) = host_pointer;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return hip_call([&] {
    const Regions::Region region = regions().around(pointer);
    const hipMemoryType type = region.type;
    void* const address = const_cast<void*>(pointer);
    out(attributes) = {type, region.gpu, type == hipMemoryTypeUnregistered ? nullptr : address,
                       type == hipMemoryTypeDevice ? nullptr : address,
                       type == hipMemoryTypeManaged ? 1 : 0};
  });
}

hipError_t hipMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  return hip_call([&] {
    const auto info = machine();
    out(free_bytes) = (info.freeram + info.bufferram) * info.mem_unit;
    out(total_bytes) = info.totalram * info.mem_unit;
  });
}

hipError_t hipMemPrefetchAsync(const void* pointer, std::size_t bytes, int device,
                               hipStream_t /*stream*/) {
  return hip_call([&] {
    if (device != hipCpuDeviceId) require_gpu(device);
    require(regions().type_of(pointer, bytes) == hipMemoryTypeManaged);
  });
}

}  // namespace anyshmem_cpu
