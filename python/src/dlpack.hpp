// The parts of DLPack's ABI (version 1.3) that nanobind does not declare.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>

namespace anyshmem::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

inline constexpr std::int32_t kCpu = 1;
inline constexpr std::int32_t kCuda = 2;
inline constexpr std::int32_t kRocm = 10;
inline constexpr std::int32_t kCudaManaged = 13;

struct Version {
  std::uint32_t major = 1;
  std::uint32_t minor = 1;
};

/// For consumers older than version 1.
struct Managed {
  static constexpr const char* kCapsule = "dltensor";
  Tensor tensor;
  void* owner = nullptr;
  void (*deleter)(Managed*) = nullptr;
};

struct ManagedVersioned {
  static constexpr const char* kCapsule = "dltensor_versioned";
  Version version;
  void* owner = nullptr;
  void (*deleter)(ManagedVersioned*) = nullptr;
  std::uint64_t flags = 0;
  Tensor tensor;
};

/// What a type's __dlpack_c_exchange_api__ holds: a way to its arrays that runs no Python.
struct Exchange {
  static constexpr const char* kCapsule = "dlpack_exchange_api";
  Version version;
  const Exchange* older;
  void* unused[3];
  /// May be null. Returns 0, or sets an exception.
  int (*describe)(void* object, Tensor* tensor);
};

}  // namespace anyshmem::python::dlpack
