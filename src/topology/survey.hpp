#pragma once

#include <span>

#include "backend/platform.hpp"
#include "topology/paths.hpp"

namespace anyshmem::detail {

/// The PEs of one machine in rising order, and the paths between them.
struct Machine {
  std::vector<int> pes;
  MachinePaths paths;
};

/// Collective. Each PE asks the settings, its GPU and a trial mapping about the others of its
/// machine, and all learn the answers. `gpus` has every PE's. `launch` tells how many PEs a list of
/// ANYSHMEM_P2P may name.
std::vector<Machine> survey_machines(Bootstrap& bootstrap, Node& node, Platform& platform,
                                     const Settings& settings, const Launch& launch,
                                     std::span<const DeviceIdentity> gpus);

}  // namespace anyshmem::detail
