#pragma once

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

/// Has the program's MPI_Finalize call `*stop` first. It replaces the last one, and may be null.
void before_finalize(const Network::Stop* stop);

}  // namespace anyshmem::detail::mpi
