// HIP's calls that allocate, copy and fill memory. All of it is the host's, from malloc, so the
// address sanitizer and Valgrind see a kernel that overruns a buffer.
#include <sys/sysinfo.h>

#include <cstdlib>
#include <cstring>

#include "streams.hpp"

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::size_t kAlignment = 256;

/// The memory that HIP calls allocated or registered.
class Regions {
 public:
  struct Region {
    std::size_t bytes;
    hipMemoryType type;
    std::shared_ptr<void> storage;  ///< Null for registered memory.
  };

  void add(const void* start, Region region) {
    const std::lock_guard lock(mutex_);
    require(regions_.emplace(start, std::move(region)).second, hipErrorHostMemoryAlreadyRegistered);
  }

  template <class Test>
  Region take(const void* start, Test is_right_kind, hipError_t otherwise = hipErrorInvalidValue) {
    const std::lock_guard lock(mutex_);
    const auto found = regions_.find(start);
    require(found != regions_.end() && is_right_kind(found->second), otherwise);
    return std::move(regions_.extract(found).mapped());
  }

  /// Refuses a range that starts in an allocation and runs past its end.
  hipMemoryType type_of(const void* start, std::size_t bytes = 0) {
    const std::lock_guard lock(mutex_);
    auto found = regions_.upper_bound(start);
    if (found == regions_.begin()) return hipMemoryTypeUnregistered;
    const auto& [base, region] = *--found;
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(base);
    if (offset >= region.bytes) return hipMemoryTypeUnregistered;
    require(bytes <= region.bytes - offset || !region.storage);
    return region.type;
  }

 private:
  std::mutex mutex_;
  std::map<const void*, Region> regions_;
};

Regions& regions() {
  static auto* const instance = new Regions;  // Static destructors may free memory.
  return *instance;
}

struct sysinfo machine() {
  struct sysinfo info {};
  require(::sysinfo(&info) == 0, hipErrorUnknown);
  return info;
}

hipError_t allocate(void** pointer, std::size_t bytes, hipMemoryType type) {
  return hip_call([&] {
    out(pointer) = nullptr;
    if (bytes == 0) return;
    static const std::size_t total = machine().totalram * machine().mem_unit;
    void* start = nullptr;
    require(bytes <= total && ::posix_memalign(&start, kAlignment, bytes) == 0,
            hipErrorOutOfMemory);
    regions().add(start, {bytes, type, std::shared_ptr<void>(start, std::free)});
    *pointer = start;
  });
}

bool is_allocated(const Regions::Region& region) { return region.storage != nullptr; }

/// `height` rows of `width` bytes.
struct Copy {
  void* dest;
  std::size_t dest_pitch;
  const void* source;
  std::size_t source_pitch;
  std::size_t width;
  std::size_t height;

  [[nodiscard]] bool empty() const { return width == 0 || height == 0; }
  [[nodiscard]] hipMemoryType dest_type() const { return type_of(dest, dest_pitch); }
  [[nodiscard]] hipMemoryType source_type() const { return type_of(source, source_pitch); }

  void check(hipMemcpyKind kind) const {
    require(kind <= hipMemcpyDefault, hipErrorInvalidMemcpyDirection);
    if (empty()) return;
    type_of(dest, dest_pitch);
    type_of(source, source_pitch);
  }

  void operator()() const {
    for (std::size_t row = 0; row < height && width != 0; ++row) {
      std::memmove(static_cast<char*>(dest) + row * dest_pitch,
                   static_cast<const char*>(source) + row * source_pitch, width);
    }
  }

  /// The same copy, from the source as it is now.
  [[nodiscard]] Work staged() const {
    const auto stage = std::make_shared<std::vector<char>>(width * height);
    Copy{stage->data(), width, source, source_pitch, width, height}();
    return [stage, rest = Copy{dest, dest_pitch, stage->data(), width, width, height}] { rest(); };
  }

 private:
  hipMemoryType type_of(const void* start, std::size_t pitch) const {
    require(start != nullptr && width <= pitch);
    return regions().type_of(start, pitch * (height - 1) + width);
  }
};

void copy_and_wait(const Copy& copy, hipMemcpyKind kind, hipStream_t stream) {
  copy.check(kind);
  drain(stream);
  copy();
}

/// Programs rely on what GPUs do with pageable memory: the call is done with it when it returns.
/// Memory that HIP does not know may as well be the symmetric heap or a __device__ variable, so it
/// counts as pageable only where the direction says host, or the stream has nothing to wait for.
void copy_in_order(const Copy& copy, hipMemcpyKind kind, hipStream_t stream) {
  copy.check(kind);
  if (is_captured(stream) || copy.empty()) return submit(stream, copy);
  const bool unknown_source = copy.source_type() == hipMemoryTypeUnregistered;
  const bool unknown_dest = copy.dest_type() == hipMemoryTypeUnregistered;
  const bool to_host = kind == hipMemcpyDeviceToHost || kind == hipMemcpyHostToHost;
  const bool from_host = kind == hipMemcpyHostToDevice || kind == hipMemcpyHostToHost;
  if (unknown_dest && to_host) return copy_and_wait(copy, kind, stream);
  if (unknown_source && from_host) return submit(stream, copy.staged());
  if (kind == hipMemcpyDefault && (unknown_source || unknown_dest) && is_drained(stream)) {
    return copy();
  }
  submit(stream, copy);
}

void check_fill(void* dest, std::size_t bytes) {
  require(dest != nullptr);
  regions().type_of(dest, bytes);
}

}  // namespace

hipError_t hipMalloc(void** pointer, std::size_t bytes) {
  return allocate(pointer, bytes, hipMemoryTypeDevice);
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
  return hip_call(
      [&] { regions().take(pointer, std::not_fn(is_allocated), hipErrorHostMemoryNotRegistered); });
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags) {
  return hip_call([&] {
    require(flags == 0 && regions().type_of(host_pointer) == hipMemoryTypeHost);
    out(device_pointer) = host_pointer;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return hip_call([&] {
    const hipMemoryType type = regions().type_of(pointer);
    void* const address = const_cast<void*>(pointer);
    out(attributes) = {type, 0, type == hipMemoryTypeUnregistered ? nullptr : address,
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
    require(device == 0 || device == hipCpuDeviceId, hipErrorInvalidDevice);
    require(regions().type_of(pointer, bytes) == hipMemoryTypeManaged);
  });
}

hipError_t hipMemcpy(void* dest, const void* source, std::size_t bytes, hipMemcpyKind kind) {
  return hipMemcpyWithStream(dest, source, bytes, kind, nullptr);
}

hipError_t hipMemcpyAsync(void* dest, const void* source, std::size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  return hipMemcpy2DAsync(dest, bytes, source, bytes, bytes, 1, kind, stream);
}

hipError_t hipMemcpyWithStream(void* dest, const void* source, std::size_t bytes,
                               hipMemcpyKind kind, hipStream_t stream) {
  return hip_call([&] { copy_and_wait({dest, bytes, source, bytes, bytes, 1}, kind, stream); });
}

hipError_t hipMemcpy2D(void* dest, std::size_t dest_pitch, const void* source,
                       std::size_t source_pitch, std::size_t width, std::size_t height,
                       hipMemcpyKind kind) {
  return hip_call([&] {
    copy_and_wait({dest, dest_pitch, source, source_pitch, width, height}, kind, nullptr);
  });
}

hipError_t hipMemcpy2DAsync(void* dest, std::size_t dest_pitch, const void* source,
                            std::size_t source_pitch, std::size_t width, std::size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
  return hip_call([&] {
    copy_in_order({dest, dest_pitch, source, source_pitch, width, height}, kind, stream);
  });
}

hipError_t hipMemset(void* dest, int value, std::size_t bytes) {
  return hip_call([&] {
    if (bytes == 0) return;
    check_fill(dest, bytes);
    drain(nullptr);
    std::memset(dest, value, bytes);
  });
}

hipError_t hipMemsetAsync(void* dest, int value, std::size_t bytes, hipStream_t stream) {
  return hip_call([&] {
    if (bytes == 0) return;
    check_fill(dest, bytes);
    submit(stream, [=] { std::memset(dest, value, bytes); });
  });
}

}  // namespace anyshmem_cpu
