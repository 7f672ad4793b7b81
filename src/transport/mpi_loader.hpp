// Finds the MPI that a process has or needs, and loads its plug-in.
#pragma once

#include <anyshmem/abi/entry_points.hpp>

#include "transport/plugin.hpp"

namespace anyshmem::detail {

bool mpi_is_running();
/// Also true once it has been finalized.
bool mpi_was_started();

bool has_mpi_plugin(const Launch& launch, const Settings& settings);

/// Whether the processes of this launch find each other through MPI. A step of Slurm on one machine
/// does without, if it has no PMI server or this installation has no plug-in.
bool bootstraps_by_mpi(const Launch& launch, const Settings& settings);

/// Whether a lone process is to start the MPI that it is linked to. It can do without.
bool starts_mpi_alone(const host::InitOptions& options, const Launch& launch);

/// Returns an entry point of the plug-in for this process's MPI.
void* load_mpi_entry(const char* name, const PluginRequest& request);

}  // namespace anyshmem::detail
