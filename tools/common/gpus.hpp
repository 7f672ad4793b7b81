#pragma once

#include <string>

#include "common/installation.hpp"

namespace anyshmem::tools {

struct Gpus {
  /// One description for each GPU that a PE would see.
  Words found;
  /// Why there are none.
  std::string problem;
};

/// Asks the driver of the cuda or hip device. A child process does the asking, since a process that
/// has started a driver cannot fork safely.
Gpus list_gpus(Device device);

}  // namespace anyshmem::tools
