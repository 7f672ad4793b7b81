// The paths between PEs. Only a job can tell them, so these start or join one.
#pragma once

#include <optional>

#include "common/installation.hpp"

namespace anyshmem::tools {

/// Prints the paths of the job that this process was launched in, or else of a new one on this
/// machine, with `pes` PEs or one for each GPU. Returns the job's status.
int show_paths(Device device, std::optional<int> pes);

}  // namespace anyshmem::tools
