#pragma once

#include <vector>

#include "platform/platform.hpp"

namespace anyshmem::detail {

/// Which PEs map each other's memory, and what all of them can agree on.
struct Topology {
  /// Collective. Throws if the PEs' settings differ where they must not.
  Topology(Bootstrap& bootstrap, const Node& node, const Settings& settings, Platform& platform);

  int my_pe;
  int n_pes;
  std::vector<int> node_of;     ///< A node is known by its lowest PE.
  std::vector<int> gpu_of;      ///< So is the memory of one GPU. A heap in host memory is alone.
  std::vector<int> node_pes;    ///< This PE's node, in rising order.
  std::vector<int> neighbours;  ///< The same without this PE.
  bool one_gpu = true;
  bool atomics_are_native = true;  ///< Between the GPUs of this node.
  bool crowded = false;            ///< The machine's PEs outnumber the cores that this one may use.
  std::uint64_t heap_limit = ~std::uint64_t{0};

  [[nodiscard]] bool one_node() const { return int(node_pes.size()) == n_pes; }
};

}  // namespace anyshmem::detail
