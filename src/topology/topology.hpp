#pragma once

#include <vector>

#include "backend/memory_limits.hpp"
#include "topology/survey.hpp"

namespace anyshmem::detail {

/// How the PEs reach each other, and what all of them can agree on. Lists are in rising order.
struct Topology {
  /// Collective. Throws if the PEs' settings differ where they must not.
  Topology(Bootstrap& bootstrap, Node& node, const Settings& settings, const Launch& launch,
           Platform& platform);

  int my_pe;
  int n_pes;
  std::vector<Machine> machines;
  std::vector<Path> paths;       ///< From this PE to each.
  std::vector<int> node_of;      ///< The lowest PE of each PE's node, whose PEs all map each other.
  std::vector<int> gpu_of;       ///< The lowest PE on each PE's GPU, or itself for a host heap.
  std::vector<int> node_pes;     ///< This PE's node.
  std::vector<int> machine_pes;  ///< This PE's machine.
  std::vector<int> neighbours;   ///< The other PEs that this one maps, in its node or not.
  bool one_gpu = true;
  bool uses_proxies = false;  ///< Whether any pair of PEs needs the proxy.
  bool crowded = false;       ///< This PE's threads, the proxy's included, lack a core each.
  /// How many multiprocessors this PE can fill while all others on its GPU fill theirs.
  int own_multiprocessors = 0;
  /// Other PEs use this one's GPU, and nothing holds their kernels to a share of it.
  bool gpu_is_overbooked = false;
  std::uint64_t heap_limit = 0;
  const char* heap_limit_set_by = "";
  /// The bytes set aside for team records, in the device's window and in the host's.
  std::uint64_t device_team_bytes = 0;
  std::uint64_t host_team_bytes = 0;
  /// Whether freed memory stays with the heap.
  bool keeps_memory = false;
  std::uint64_t registration_bytes = 0;  ///< The part of a window that follows the heap.
  std::string no_registration;           ///< Why that is 0, if it is.

  /// The PEs that have this PE's rank in their machines.
  [[nodiscard]] std::vector<int> same_local_rank() const;
  /// Each machine's paths, with the reasons.
  [[nodiscard]] std::string describe() const;

 private:
  void adopt(const Machine& machine, const Settings& settings);
};

}  // namespace anyshmem::detail
