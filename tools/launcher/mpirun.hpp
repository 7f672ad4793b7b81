// Jobs that go through mpirun. Each rank runs this launcher again as the parent of one PE, so that
// GPUs are assigned and a failure is named in the same way with every MPI.
#pragma once

#include <filesystem>

#include "launcher/outcome.hpp"
#include "launcher/plan.hpp"

namespace anyshmem::tools {

/// The first argument of the launcher in a rank.
inline constexpr const char* kAsRank = "--as-mpi-rank";

/// Becomes mpirun. The ranks note in `folder` how their PEs end.
[[noreturn]] void exec_mpirun(const Plan& plan, const std::filesystem::path& folder);

/// The main of a rank.
int run_rank(const Words& words);

/// Passes to `outcome` what the ranks noted, in the order that it happened.
void read_rank_notes(const std::filesystem::path& folder, JobOutcome& outcome);

}  // namespace anyshmem::tools
