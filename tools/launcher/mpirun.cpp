#include "launcher/mpirun.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "config/launch.hpp"

namespace anyshmem::tools {
namespace {

/// MPICH's mpirun takes the status of the first rank to go, and kills the others. A PE that has
/// left its job with status 0 must not be that one, so its peers get the time to fail.
void await_other_ranks(const Signals& signals, const std::filesystem::path& folder, int ranks) {
  using namespace std::chrono_literals;
  for (const auto deadline = Clock::now() + 3s; Clock::now() < deadline;) {
    std::ifstream notes(folder / "ended");
    if (std::count(std::istreambuf_iterator<char>(notes), {}, '\n') >= ranks) return;
    if (signals.wait(Clock::now() + 5ms) == SIGTERM) return;
  }
}

}  // namespace

void exec_mpirun(const Plan& plan, const std::filesystem::path& folder) {
  // Variables, unlike options, are ignored by the MPIs that they are not meant for. A proxy thread
  // must not be bound to its PE's core, and PEs may outnumber cores. MPICH does both by default.
  suggest_variable("OMPI_MCA_hwloc_base_binding_policy", "none");
  suggest_variable("PRTE_MCA_hwloc_default_binding_policy", "none");
  suggest_variable("OMPI_MCA_rmaps_base_oversubscribe", "1");
  suggest_variable("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
  // Who may run a job should not depend on its path.
  suggest_variable("OMPI_ALLOW_RUN_AS_ROOT", "1");
  suggest_variable("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
  suggest_variable("OMPI_MCA_orte_tmpdir_base", folder);
  suggest_variable("PRTE_MCA_prte_tmpdir_base", folder);
  if (plan.mps_share != 0) suggest_variable("OMPI_MCA_odls_base_sigkill_timeout", "5");
  for (const char* name : {"ANYSHMEM_PE", "ANYSHMEM_N_PES", "ANYSHMEM_JOB"}) ::unsetenv(name);

  exec(plan.mpirun +
       Words{"-n", concat(plan.pes), std::filesystem::read_symlink("/proc/self/exe"), kAsRank,
             folder, concat(plan.gpus)} +
       plan.command);
}

int run_rank(const Words& words) {
  if (words.size() < 4) throw Error(kAsRank, " is for the launcher's own use");
  const std::filesystem::path folder = words[1];
  const int gpus = std::stoi(words[2]);
  const detail::Launch launch = detail::detect_launch();
  const int pe = launch.rank;
  export_place(pe, gpus);

  // mpirun signals a rank's whole process group, so the PE needs nothing passed on.
  const Signals signals;
  const pid_t child = fork_child([&]() -> int {
    signals.restore();
    exec(Words(words.begin() + 3, words.end()));
  });
  bool stopped = false;
  for (;;) {
    stopped |= signals.wait() == SIGTERM;
    const std::optional<Ended> ended = reap();
    if (!ended || ended->pid != child) continue;
    if (!stopped || ended->wait_status != SIGTERM) {
      std::ofstream(folder / "ended", std::ios::app) << concat(pe, ' ', ended->wait_status, '\n');
    }
    if (ended->wait_status == 0 && launch.kind == detail::Launcher::kMpich) {
      await_other_ranks(signals, folder, launch.size);
    }
    return shell_status(ended->wait_status);
  }
}

void read_rank_notes(const std::filesystem::path& folder, JobOutcome& outcome) {
  std::ifstream notes(folder / "ended");
  for (int pe = 0, wait_status = 0; notes >> pe >> wait_status;) outcome.pe_ended(pe, wait_status);
}

}  // namespace anyshmem::tools
