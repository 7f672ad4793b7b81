#pragma once

#include <mpi.h>

#include <vector>

#include "transport/plugin.hpp"

namespace anyshmem::detail::mpi {

/// Keeps MPI running. The first one starts MPI unless the program has.
///
/// MPI cannot start twice, so what we started is finalized only as the process exits. MPI_Finalize
/// waits for all processes, and is left out of an exit that is a failure: one with a nonzero
/// status, or with a Session still alive. The launcher then ends the others.
class Session {
 public:
  explicit Session(const PluginRequest& request);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
};

/// Collective over the processes with these ranks in MPI's world, and over no others. Returns a
/// communicator of them, in this order, which the caller must free.
MPI_Comm communicator_of(const std::vector<int>& ranks, const PluginRequest& request);

/// Has the program's MPI_Finalize call `*stop` first. It replaces the last one, and may be null.
void before_finalize(const Network::Stop* stop);

}  // namespace anyshmem::detail::mpi
