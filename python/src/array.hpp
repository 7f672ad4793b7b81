// anyshmem.Array: a shape and a type over symmetric memory, ours or a peer's.
#pragma once

#include "dtype.hpp"
#include "session.hpp"

namespace anyshmem::python {

#if defined(ANYSHMEM_DEVICE_HIP)
inline constexpr DLDeviceType kGpuMemory = kDLROCM;
#else
inline constexpr DLDeviceType kGpuMemory = kDLCUDA;
#endif

using Shape = std::vector<std::int64_t>;

/// An array is always contiguous, in row-major order.
struct Array {
  std::shared_ptr<Block> block;  ///< Null after free().
  std::byte* data;
  Shape shape;
  Dtype dtype;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const { return size() * bytes_of(dtype); }

  /// Raises after free().
  [[nodiscard]] const Array& live(Call call, const char* argument = "the array") const;
};

}  // namespace anyshmem::python
