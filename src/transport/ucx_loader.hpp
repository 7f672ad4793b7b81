// The library's side of the UCX plug-in: it loads that, and tells it where this PE lies.
#pragma once

#include "backend/platform.hpp"
#include "transport/plugin.hpp"

namespace anyshmem::detail {

bool has_ucx_plugin();

/// On a machine with no RDMA device it loads nothing. A UCX that cannot be loaded finds no card.
bool ucx_finds_card();

/// Collective. It also has `node` watch the other machines, which no MPI launcher may be doing.
std::unique_ptr<Network> open_ucx_network(Bootstrap& bootstrap, Node& node,
                                          const DeviceFacts& device, PluginRequest request);

}  // namespace anyshmem::detail
