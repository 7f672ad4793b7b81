// anyshmem-run
//
// The process that the user started only passes signals on to a second one, the supervisor, which
// runs the job. If either is killed, the other cleans up.
#include <unistd.h>

#include <cstdio>

#include "common/build_config.hpp"
#include "launcher/mpirun.hpp"
#include "launcher/supervisor.hpp"

namespace anyshmem::tools {
namespace {

/// The folder will hold sockets, whose paths must be short.
std::filesystem::path folder_parent() {
  const std::filesystem::path chosen = TemporaryFolder::default_parent();
  return chosen.is_absolute() && chosen.native().size() <= 48 ? chosen : "/tmp";
}

int wait_for_supervisor(const Signals& signals, pid_t supervisor) {
  for (;;) {
    const int signal = signals.wait();
    if (signal != SIGCHLD) ::kill(supervisor, signal);
    if (signal == SIGTSTP) ::raise(SIGSTOP);
    while (const std::optional<Ended> ended = reap()) {
      if (ended->pid == supervisor) return ended->wait_status;
    }
  }
}

int launch_main(const Words& words) {
  if (!words.empty() && words.front() == kAsRank) return run_rank(words);
  const RunOptions options(words);
  if (options.help || options.version) {
    std::fputs(options.help ? kRunHelp : concat("anyshmem ", build::kVersion, '\n').c_str(),
               stdout);
    return 0;
  }
  const Plan plan(options);

  const Signals signals;
  std::optional<TemporaryFolder> folder;
  if (plan.mps_control || !plan.mpirun.empty()) folder.emplace(folder_parent());
  adopt_orphans();
  const pid_t supervisor = fork_child([&] {
    const int status = supervise(plan, signals, folder ? folder->path() : "");
    folder.reset();
    return status;
  });

  const int wait_status = wait_for_supervisor(signals, supervisor);
  if (WIFSIGNALED(wait_status)) say("the job's supervisor was killed; stopping the PEs");
  if (WIFSIGNALED(wait_status) || shell_status(wait_status) == kChildFailed) {
    end_children(signals, {}, plan.grace());
  }
  return shell_status(wait_status);
}

}  // namespace
}  // namespace anyshmem::tools

int main(int argc, char** argv) {
  return anyshmem::tools::run_main("anyshmem-run", anyshmem::tools::launch_main, argc, argv);
}
