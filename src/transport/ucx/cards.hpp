#pragma once

#include "transport/plugin.hpp"

namespace anyshmem::detail::ucx {

/// The active RDMA ports that this build of UCX can drive, and that UCX_TLS and UCX_NET_DEVICES
/// leave to it.
std::vector<NetworkSurvey::Card> list_cards();

/// Whether this build of UCX, as UCX_TLS leaves it, knows the memory of a kind of GPU.
bool knows_gpu(RdmaFacts::Memory memory);

/// The devices that the user has chosen by UCX_NET_DEVICES. Empty if that is unset or "all".
std::string users_devices();

}  // namespace anyshmem::detail::ucx
