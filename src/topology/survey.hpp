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

/// Collective. Each PE probes its links within its machine, from the settings, its GPU and a trial
/// mapping, and all PEs get all results. `gpus` is indexed by PE. `launch` limits which PEs
/// ANYSHMEM_P2P may name.
std::vector<Machine> survey_machines(Bootstrap& bootstrap, Node& node, Platform& platform,
                                     const Settings& settings, const Launch& launch,
                                     std::span<const DeviceIdentity> gpus);

}  // namespace anyshmem::detail
