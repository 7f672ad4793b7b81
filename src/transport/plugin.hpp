// The boundary between the library and an MPI plug-in. Both come from one build.
#pragma once

#include "transport/network.hpp"

namespace anyshmem::detail {

struct PluginRequest {
  const void* comm = nullptr;
  int my_pe = 0;
  int n_pes = 0;  ///< Unless 0, the size that the world must have, and `my_pe` numbers it.
  Seconds timeout{};
  StallReport stall{};
  Launch launch{};
};

/// Returns an owning pointer, or throws Error.
using PluginEntry = Network*(const PluginRequest& request);
inline constexpr char kPluginEntry[] = "anyshmem_open_mpi";

}  // namespace anyshmem::detail
