// Memory of hipMemCreate, for tests that map or register it.
#pragma once

#include "support/stream.hpp"

namespace anyshmem::test {

inline hipMemAllocationProp memory_on_own_gpu(
    hipMemAllocationHandleType sharing = hipMemHandleTypePosixFileDescriptor) {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.requestedHandleType = sharing;
  properties.location = {hipMemLocationTypeDevice, current_device()};
  return properties;
}

inline std::size_t granule_bytes() {
  const hipMemAllocationProp properties = memory_on_own_gpu();
  std::size_t bytes = 0;
  check(hipMemGetAllocationGranularity(&bytes, &properties, hipMemAllocationGranularityMinimum));
  return bytes;
}

/// Allocations that are mapped side by side. Only the mappings keep them alive.
class VirtualArray {
 public:
  /// Each number is the size of one allocation, in granules.
  explicit VirtualArray(const std::vector<std::size_t>& pieces,
                        const hipMemAllocationProp& properties = memory_on_own_gpu())
      : size_(std::accumulate(pieces.begin(), pieces.end(), std::size_t{0}) * granule_bytes()) {
    check(hipMemAddressReserve(&start_, size_, 0, nullptr, 0));
    std::size_t offset = 0;
    for (const std::size_t granules : pieces) {
      const std::size_t bytes = granules * granule_bytes();
      hipMemGenericAllocationHandle_t handle{};
      check(hipMemCreate(&handle, bytes, &properties, 0));
      check(hipMemMap(at(offset), bytes, 0, handle, 0));
      check(hipMemRelease(handle));
      offset += bytes;
    }
    allow(hipMemAccessFlagsProtReadWrite);
  }
  VirtualArray(const VirtualArray&) = delete;
  VirtualArray& operator=(const VirtualArray&) = delete;
  ~VirtualArray() {
    static_cast<void>(hipMemUnmap(start_, size_));
    static_cast<void>(hipMemAddressFree(start_, size_));
  }

  [[nodiscard]] std::uint8_t* at(std::size_t offset = 0) const {
    return static_cast<std::uint8_t*>(start_) + offset;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

  void allow(hipMemAccessFlags flags) const {
    const hipMemAccessDesc access{{hipMemLocationTypeDevice, current_device()}, flags};
    check(hipMemSetAccess(start_, size_, &access, 1));
  }

 private:
  std::size_t size_;
  void* start_ = nullptr;
};

}  // namespace anyshmem::test
