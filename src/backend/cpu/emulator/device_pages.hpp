#pragma once

#include <memory>

#include "util/descriptor.hpp"

namespace anyshmem::detail::cpu {

/// The deleter of memory from hipMalloc that has its pages to itself, and so can be shared.
struct DevicePages {
  std::size_t bytes;
  /// What lies behind the pages, once the program has asked for an IPC handle.
  std::shared_ptr<Descriptor> file{};

  void operator()(void* start) const;
};

/// Memory for hipMalloc. Null if there is none.
std::shared_ptr<void> allocate_on_device(std::size_t bytes);

}  // namespace anyshmem::detail::cpu
