#pragma once

#include "proxy/proxy.hpp"
#include "transport/transport.hpp"

namespace anyshmem::detail {

/// Delays and reorders commands as far as fences allow.
std::unique_ptr<Transport> make_chaos_transport(const ProxyConfig& config, Transport& inner);

}  // namespace anyshmem::detail
