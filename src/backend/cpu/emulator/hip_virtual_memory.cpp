// HIP's virtual-memory calls. An allocation is a file with no name. The rules are those of CUDA,
// which are the stricter: sizes are multiples of 2 MiB, and only whole allocations are mapped.
#include <sys/stat.h>
#include <compat/cpu/detail/shared_memory.hpp>

#include <algorithm>
#include <bit>

#include "regions.hpp"
#include "util/mapping.hpp"

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

namespace {

constexpr std::size_t kGranularity = std::size_t{2} << 20;

struct Physical {
  anyshmem::detail::Descriptor file;
  std::size_t bytes;
  hipMemAllocationProp properties;
};

struct Mapped {
  std::shared_ptr<Physical> memory;
  std::map<int, hipMemAccessFlags> access{};  ///< By GPU, or hipCpuDeviceId.
};

struct VirtualMemory {
  using Handle = hipMemGenericAllocationHandle_t;
  using Mappings = std::map<std::byte*, Mapped>;

  Handle retain(const std::shared_ptr<Physical>& memory) {
    return references.emplace(reinterpret_cast<Handle>(memory.get()), memory)->first;
  }

  auto reference(Handle handle) {
    const auto found = references.find(handle);
    require(found != references.end());
    return found;
  }

  /// The first mapping that ends after `pointer`.
  Mappings::iterator first_after(void* pointer) {
    const auto next = mappings.upper_bound(static_cast<std::byte*>(pointer));
    if (next == mappings.begin()) return next;
    const auto before = std::prev(next);
    return before->first + before->second.memory->bytes > pointer ? before : next;
  }

  Mappings::value_type& around(void* pointer) {
    const auto found = first_after(pointer);
    require(found != mappings.end() && found->first <= pointer);
    return *found;
  }

  bool is_vacant(void* pointer, std::size_t bytes) {
    const auto next = first_after(pointer);
    return next == mappings.end() || next->first >= static_cast<std::byte*>(pointer) + bytes;
  }

  /// Refuses a range that is not filled by whole mappings.
  std::pair<Mappings::iterator, Mappings::iterator> filling(void* pointer, std::size_t bytes) {
    auto* const start = static_cast<std::byte*>(pointer);
    const auto first = mappings.find(start);
    auto next = first;
    std::size_t filled = 0;
    for (; filled < bytes && next != mappings.end() && next->first == start + filled; ++next) {
      filled += next->second.memory->bytes;
    }
    require(bytes != 0 && filled == bytes);
    return {first, next};
  }

  std::mutex mutex;
  /// One entry for each hipMemRelease that the program owes.
  std::multimap<Handle, std::shared_ptr<Physical>> references;
  Mappings mappings;
};

template <class Body>
hipError_t virtual_memory_call(Body body) {
  return hip_call([&] {
    auto& memory = anyshmem::detail::per_process<VirtualMemory>();
    const std::lock_guard lock(memory.mutex);
    body(memory);
  });
}

bool is_whole_granules(std::size_t bytes) { return bytes != 0 && bytes % kGranularity == 0; }

int processor_at(const hipMemLocation& location) {
  if (location.type == hipMemLocationTypeHost) return hipCpuDeviceId;
  require(location.type == hipMemLocationTypeDevice);
  require_gpu(location.id);
  return location.id;
}

void require_valid(const hipMemAllocationProp* properties) {
  const hipMemAllocationType type = out(properties).type;
  require(type == hipMemAllocationTypePinned || type == hipMemAllocationTypeUncached);
  processor_at(properties->location);
}

int duplicate(int fd) {
  const int copy = ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  require(copy >= 0, hipErrorOutOfMemory);
  return copy;
}

bool is_reservation(const Regions::Region& region) {
  return region.origin == Regions::Origin::kReserved;
}

}  // namespace

hipError_t hipMemGetAllocationGranularity(std::size_t* granularity,
                                          const hipMemAllocationProp* properties,
                                          hipMemAllocationGranularity_flags /*option*/) {
  return hip_call([&] {
    require_valid(properties);
    out(granularity) = kGranularity;
  });
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, std::size_t bytes,
                        const hipMemAllocationProp* properties, unsigned long long flags) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    require_valid(properties);
    require(handle != nullptr && flags == 0 && is_whole_granules(bytes));
    std::size_t available = 0;
    std::size_t total = 0;
    require(hipMemGetInfo(&available, &total) == hipSuccess && bytes <= total, hipErrorOutOfMemory);
    *handle = memory.retain(std::make_shared<Physical>(
        Physical{anyshmem::detail::make_sparse_file(bytes), bytes, *properties}));
  });
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  return virtual_memory_call(
      [&](VirtualMemory& memory) { memory.references.erase(memory.reference(handle)); });
}

hipError_t hipMemRetainAllocationHandle(hipMemGenericAllocationHandle_t* handle, void* pointer) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    require(handle != nullptr);
    *handle = memory.retain(memory.around(pointer).second.memory);
  });
}

hipError_t hipMemGetAllocationPropertiesFromHandle(hipMemAllocationProp* properties,
                                                   hipMemGenericAllocationHandle_t handle) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    out(properties) = memory.reference(handle)->second->properties;
  });
}

hipError_t hipMemExportToShareableHandle(void* shareable, hipMemGenericAllocationHandle_t handle,
                                         hipMemAllocationHandleType type,
                                         unsigned long long flags) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    const Physical& physical = *memory.reference(handle)->second;
    require(shareable != nullptr && flags == 0 && type == hipMemHandleTypePosixFileDescriptor &&
            physical.properties.requestedHandleTypes == type);
    *static_cast<int*>(shareable) = duplicate(physical.file.get());
  });
}

hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t* handle, void* shareable,
                                           hipMemAllocationHandleType type) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    const auto fd = reinterpret_cast<std::intptr_t>(shareable);
    struct stat file {};
    require(handle != nullptr && type == hipMemHandleTypePosixFileDescriptor && fd == int(fd) &&
            ::fstat(int(fd), &file) == 0 && file.st_nlink == 0 && is_whole_granules(file.st_size));
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypePinned;
    properties.requestedHandleTypes = type;
    properties.location = {hipMemLocationTypeDevice, current_gpu()};
    *handle = memory.retain(std::make_shared<Physical>(Physical{
        anyshmem::detail::Descriptor(duplicate(int(fd))), std::size_t(file.st_size), properties}));
  });
}

hipError_t hipMemAddressReserve(void** pointer, std::size_t bytes, std::size_t alignment,
                                void* /*hint*/, unsigned long long flags) {
  return hip_call([&] {
    require(pointer != nullptr && flags == 0 && is_whole_granules(bytes) &&
            (alignment == 0 || std::has_single_bit(alignment)));
    alignment = std::max(alignment, kGranularity);
    require(bytes <= SIZE_MAX - alignment, hipErrorOutOfMemory);
    const std::shared_ptr<void> range = anyshmem::detail::reserve_addresses(bytes, alignment);
    regions().add(range.get(), {bytes, hipMemoryTypeDevice, range, Regions::Origin::kReserved});
    *pointer = range.get();
  });
}

hipError_t hipMemAddressFree(void* pointer, std::size_t bytes) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    regions().take(pointer, [&](const Regions::Region& region) {
      return is_reservation(region) && region.bytes == bytes && memory.is_vacant(pointer, bytes);
    });
  });
}

hipError_t hipMemMap(void* pointer, std::size_t bytes, std::size_t offset,
                     hipMemGenericAllocationHandle_t handle, unsigned long long flags) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    const std::shared_ptr<Physical>& physical = memory.reference(handle)->second;
    require(offset == 0 && bytes == physical->bytes, hipErrorNotSupported);
    require(flags == 0 && reinterpret_cast<std::uintptr_t>(pointer) % kGranularity == 0 &&
            is_reservation(regions().around(pointer, bytes)) && memory.is_vacant(pointer, bytes));
    std::byte* start = anyshmem::detail::map_memory(pointer, bytes, PROT_NONE,
                                                    MAP_SHARED | MAP_FIXED, physical->file.get());
    memory.mappings.emplace(start, Mapped{physical});
  });
}

hipError_t hipMemUnmap(void* pointer, std::size_t bytes) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    const auto [first, end] = memory.filling(pointer, bytes);
    anyshmem::detail::keep_only_addresses(pointer, bytes);
    memory.mappings.erase(first, end);
  });
}

/// The host and all GPUs are one processor here, so each can do what any of them may.
hipError_t hipMemSetAccess(void* pointer, std::size_t bytes, const hipMemAccessDesc* grants,
                           std::size_t count) {
  static_assert(hipMemAccessFlagsProtRead == PROT_READ &&
                hipMemAccessFlagsProtReadWrite == (PROT_READ | PROT_WRITE));
  return virtual_memory_call([&](VirtualMemory& memory) {
    require(grants != nullptr && count != 0);
    std::map<int, hipMemAccessFlags> changes;
    for (std::size_t i = 0; i < count; ++i) {
      changes[processor_at(grants[i].location)] = grants[i].flags;
    }
    for (auto [each, end] = memory.filling(pointer, bytes); each != end; ++each) {
      Mapped& mapped = each->second;
      for (const auto& [processor, flags] : changes) mapped.access[processor] = flags;
      int protection = PROT_NONE;
      for (const auto& [processor, flags] : mapped.access) protection |= flags;
      require(::mprotect(each->first, mapped.memory->bytes, protection) == 0, hipErrorOutOfMemory);
    }
  });
}

hipError_t hipMemGetAccess(unsigned long long* flags, const hipMemLocation* location,
                           void* pointer) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    out(flags) = memory.around(pointer).second.access[processor_at(out(location))];
  });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, std::size_t* bytes, hipDeviceptr_t pointer) {
  return virtual_memory_call([&](VirtualMemory& memory) {
    const Regions::Region region = regions().around(pointer);
    require(region.storage != nullptr, hipErrorNotFound);
    const auto* mapping = is_reservation(region) ? &memory.around(pointer) : nullptr;
    if (base != nullptr) *base = mapping != nullptr ? mapping->first : region.storage.get();
    if (bytes != nullptr)
      *bytes = mapping != nullptr ? mapping->second.memory->bytes : region.bytes;
  });
}

}  // namespace anyshmem_cpu
