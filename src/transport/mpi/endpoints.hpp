#pragma once

#include "transport/mpi/communicator.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail::mpi {

/// Collective. Each has a context of its own, apart from `job`'s.
std::unique_ptr<Channel> make_channel(Communicator& job);
std::unique_ptr<RemoteMemory> make_remote_memory(Communicator& job);

}  // namespace anyshmem::detail::mpi
