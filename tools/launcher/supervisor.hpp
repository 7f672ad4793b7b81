#pragma once

#include <filesystem>

#include "launcher/children.hpp"
#include "launcher/plan.hpp"

namespace anyshmem::tools {

/// Runs the job and returns its status once no process of it is left. `folder` is for the files of
/// MPS and mpirun.
int supervise(const Plan& plan, const Signals& signals, const std::filesystem::path& folder);

}  // namespace anyshmem::tools
