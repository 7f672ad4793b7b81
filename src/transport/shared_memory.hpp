#pragma once

#include "bootstrap/node.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail {

/// The network of a job on one machine: messages through host memory, with no MPI. It has no
/// RemoteMemory. Both arguments must outlive it.
std::unique_ptr<Network> open_shared_memory(Bootstrap& bootstrap, Node& node);

}  // namespace anyshmem::detail
