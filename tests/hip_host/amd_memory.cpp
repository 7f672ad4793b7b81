// Memory that processes can share, and copies. An allocation is a file, which a handle names.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "amd.hpp"
#include "amd_runtime.hpp"
#include "backend/cpu/emulator/regions.hpp"
#include "util/descriptor.hpp"
#include "util/error.hpp"

using namespace anyshmem::detail;
using namespace anyshmem::detail::cpu;
using namespace anyshmem::test::amd;

namespace {

/// Empty if the GPU with this number on its machine is hidden from this process.
std::optional<int> gpu_ordinal(int number) {
  for (int ordinal = 0; ordinal < gpu_count(); ++ordinal) {
    if (gpu_number(ordinal) == number) return ordinal;
  }
  return std::nullopt;
}

/// What an IPC handle holds.
struct Exported {
  int process;
  int file;
  int gpu;
  std::size_t bytes;
};

/// The deleter of an allocation, or of a view of one.
struct Shared {
  std::shared_ptr<Descriptor> file;
  std::size_t bytes;
  unsigned flags;
  std::atomic<int>* count;

  void operator()(void* start) const {
    ::munmap(start, bytes);
    --*count;
  }
};

void* map_shared(const Shared& shared) {
  void* start =
      ::mmap(nullptr, shared.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, shared.file->get(), 0);
  require(start != MAP_FAILED, hipErrorOutOfMemory);
  ++*shared.count;
  regions().add(start, {shared.bytes, hipMemoryTypeDevice, std::shared_ptr<void>(start, shared)});
  return start;
}

const Shared& shared_at(const void* address) {
  const auto* shared = std::get_deleter<Shared>(regions().around(address).storage);
  require(shared != nullptr);
  return *shared;
}

/// No kernel could use the address that it moves to.
void* as_gpu_sees(void* pointer) {
  constexpr std::uintptr_t kUnmappable = std::uintptr_t{1} << 62;
  const Regions::Region region = regions().around(pointer);
  const bool is_registered = region.type == hipMemoryTypeHost && region.storage == nullptr;
  if (!is_registered || !machine().moves_registered_memory) return pointer;
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(pointer) | kUnmappable);
}

}  // namespace

namespace anyshmem::test::amd {

hipError_t get_ipc_handle(hipIpcMemHandle_t* handle, void* pointer) {
  return hip_call([&] {
    require(machine().exports_handles);
    const Shared& shared = shared_at(pointer);
    const Exported exported{::getpid(), shared.file->get(),
                            gpu_number(regions().around(pointer).gpu), shared.bytes};
    std::memcpy(out(handle).reserved, &exported, sizeof exported);
    ++observed().handles_exported;
  });
}

hipError_t open_ipc_handle(void** pointer, hipIpcMemHandle_t opaque, unsigned flags) {
  return hip_call([&] {
    Exported handle{};
    std::memcpy(&handle, opaque.reserved, sizeof handle);
    require(flags == hipIpcMemLazyEnablePeerAccess && handle.process != ::getpid());
    const std::optional<int> owner = gpu_ordinal(handle.gpu);
    require(owner && machine().opens_handles, hipErrorInvalidDevicePointer);
    const std::string path = concat("/proc/", handle.process, "/fd/", handle.file);
    const auto file = std::make_shared<Descriptor>(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    require(file->get() >= 0, hipErrorInvalidDevicePointer);
    out(pointer) = map_shared({file, handle.bytes, 0, &observed().handles_open});
  });
}

hipError_t close_ipc_handle(void* pointer) {
  const hipError_t status =
      hip_call([&] { require(shared_at(pointer).count == &observed().handles_open); });
  return status == hipSuccess ? hipFree(pointer) : status;
}

unsigned allocation_flags(const void* address) { return shared_at(address).flags; }

hipError_t allocate(void** pointer, std::size_t bytes, unsigned flags) {
  constexpr std::size_t kDirtyBytes = std::size_t{2} << 20;
  return hip_call([&] {
    require(flags != hipDeviceMallocUncached || !machine().is_old_hip);
    const auto file = std::make_shared<Descriptor>(::memfd_create("gpu", MFD_CLOEXEC));
    require(::ftruncate(file->get(), off_t(bytes)) == 0, hipErrorOutOfMemory);
    out(pointer) = map_shared({file, bytes, flags, &observed().allocations});
    std::memset(*pointer, 0xdb, std::min(bytes, kDirtyBytes));  // HIP promises no zeros.
  });
}

hipError_t get_device_pointer(void** device_pointer, void* host_pointer, unsigned flags) {
  const hipError_t status = hipHostGetDevicePointer(device_pointer, host_pointer, flags);
  if (status == hipSuccess) *device_pointer = as_gpu_sees(*device_pointer);
  return status;
}

hipError_t get_pointer_attributes(hipPointerAttribute_t* attributes, const void* pointer) {
  const hipError_t status = hipPointerGetAttributes(attributes, pointer);
  if (status == hipSuccess) attributes->devicePointer = as_gpu_sees(attributes->devicePointer);
  return status;
}

/// HIP's choice of an engine, where its versions agree, and otherwise the kernel.
hipError_t copy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind,
                hipStream_t stream) {
  constexpr std::size_t kSmall = 16 << 10;
  const hipMemoryType dest = regions().type_of(to);
  const hipMemoryType source = regions().type_of(from);
  const bool within_gpus = dest == hipMemoryTypeDevice && source == hipMemoryTypeDevice;
  const bool by_kernel = bytes <= kSmall || (within_gpus && kind != hipMemcpyDeviceToDeviceNoCU);
  ++(by_kernel ? observed().copies_by_kernel : observed().copies_by_engine);
  if (kind == hipMemcpyDeviceToDeviceNoCU && !within_gpus) return hipErrorInvalidValue;
  return hipMemcpyAsync(to, from, bytes, kind, stream);
}

}  // namespace anyshmem::test::amd
