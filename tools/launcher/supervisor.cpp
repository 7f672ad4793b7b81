#include "launcher/supervisor.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "bootstrap/job_id.hpp"
#include "launcher/mpirun.hpp"
#include "launcher/mps.hpp"
#include "launcher/outcome.hpp"

namespace anyshmem::tools {
namespace {

using namespace std::chrono_literals;

/// After a failure the other PEs get this long to say what they saw, and to end by themselves.
constexpr auto kTimeToNotice = 1500ms;
/// If PEs outlive a failure, the last ones are killed once two checks this far apart find them all
/// stopped.
constexpr auto kTimeToResume = 2s;
/// For an MPS server that was told to quit.
constexpr auto kMpsShutdown = 10s;

class Supervisor {
 public:
  Supervisor(const Plan& plan, const Signals& signals, const std::filesystem::path& folder)
      : plan_(plan), signals_(signals), folder_(folder) {}

  int run() {
    if (plan_.mps_control) mps_.emplace(signals_, *plan_.mps_control, folder_);
    plan_.export_share();
    if (plan_.mpirun.empty()) {
      start_pes();
    } else {
      start(kMpirun, [&] { exec_mpirun(plan_, folder_); });
    }

    while (!running_.empty()) answer(signals_.wait(deadline_));
    outcome_.close();

    // What the PEs started and left behind goes first, since MPS waits for its clients.
    const bool had_mps = mps_.has_value();
    if (had_mps) signal_session(SIGTERM);
    mps_.reset();
    end_children(signals_, had_mps ? kMpsShutdown : 0s, plan_.grace());
    return outcome_.status() != 0 ? outcome_.status() : mpirun_status_;
  }

 private:
  static constexpr int kMpirun = -1;
  enum class Phase { kRunning, kFailed, kAsked, kMpsStopped, kKilled };

  void start_pes() {
    set_variable("ANYSHMEM_N_PES", concat(plan_.pes));
    set_variable("ANYSHMEM_JOB", detail::new_local_job_id());
    for (int pe = 0; pe < plan_.pes; ++pe) {
      start(pe, [&] {
        set_variable("ANYSHMEM_PE", concat(pe));
        export_place(pe, plan_.gpus);
        if (pe != 0) silence(STDIN_FILENO);
        exec(plan_.command);
      });
    }
  }

  /// Each PE is a process group, so that signals also reach a program that a script started.
  void start(int pe, const std::function<void()>& become) {
    const pid_t child = fork_child([&] {
      ::setpgid(0, 0);
      signals_.restore();
      become();
      return 1;
    });
    ::setpgid(child, child);  // Either side may come first.
    running_[child] = pe;
  }

  void answer(int signal) {
    switch (signal) {
      case 0: return phase_ == Phase::kRunning ? look_for_stopped() : escalate();
      case SIGCHLD: return collect();
      case SIGTSTP: is_suspended_ = true; return signal_all(SIGSTOP);
      case SIGCONT: is_suspended_ = false; [[fallthrough]];
      case SIGUSR1:
      case SIGUSR2: return signal_all(signal);
      default:
        outcome_.interrupted(signal);
        if (phase_ < Phase::kAsked) escalate();
    }
  }

  void collect() {
    while (const std::optional<Ended> ended = reap()) {
      const auto entry = running_.extract(ended->pid);
      if (entry.empty()) continue;
      if (entry.mapped() == kMpirun) {
        read_rank_notes(folder_, outcome_);
        mpirun_status_ = shell_status(ended->wait_status);
        continue;
      }
      outcome_.pe_ended(entry.mapped(), ended->wait_status);
      if (phase_ != Phase::kRunning) continue;
      if (plan_.survivors_go_on) {
        enter(Phase::kRunning, kTimeToResume);
      } else if (ended->wait_status != 0) {
        enter(Phase::kFailed, kTimeToNotice);
      }
    }
  }

  /// Survivors may well end with status 0, and leave behind the stopped PE that they gave up on.
  void look_for_stopped() {
    const std::set<pid_t> stopped = stopped_groups();
    const auto is_stopped = [&](const auto& entry) { return stopped.contains(entry.first); };
    const bool are_all_stopped = !is_suspended_ && std::ranges::all_of(running_, is_stopped);
    if (std::exchange(were_all_stopped_, are_all_stopped) && are_all_stopped) {
      outcome_.pe_left_stopped(running_.begin()->second);
      escalate();
    } else {
      enter(Phase::kRunning, kTimeToResume);
    }
  }

  /// Takes the next, harsher step towards ending the PEs.
  void escalate() {
    if (phase_ < Phase::kAsked) {
      outcome_.close();
      signal_all(SIGTERM);
      signal_all(SIGCONT);
      enter(Phase::kAsked, plan_.grace());
    } else if (mps_) {
      mps_.reset();
      enter(Phase::kMpsStopped, kMpsShutdown);
    } else if (phase_ != Phase::kKilled) {
      for (const auto& [child, pe] : running_) {
        say(concat(pe == kMpirun ? "mpirun" : concat("PE ", pe), " ignored SIGTERM; killing it"));
      }
      signal_all(SIGKILL);
      enter(Phase::kKilled, plan_.grace());
    } else {
      running_.clear();  // end_children reports what even SIGKILL cannot end.
    }
  }

  void enter(Phase phase, Clock::duration length) {
    phase_ = phase;
    deadline_ = Clock::now() + length;
  }

  void signal_all(int signal) const {
    for (const auto& [child, pe] : running_) ::kill(-child, signal);
  }

  const Plan& plan_;
  const Signals& signals_;
  const std::filesystem::path& folder_;
  std::optional<MpsServer> mps_;
  std::map<pid_t, int> running_;
  JobOutcome outcome_;
  int mpirun_status_ = 0;
  bool is_suspended_ = false;  ///< By Ctrl-Z.
  bool were_all_stopped_ = false;
  Phase phase_ = Phase::kRunning;
  Clock::time_point deadline_ = Clock::time_point::max();
};

}  // namespace

int supervise(const Plan& plan, const Signals& signals, const std::filesystem::path& folder) {
  // In a session of its own, the job gets Ctrl-C only from us, and still reads the terminal.
  check_system(::setsid(), "starting a session");
  adopt_orphans();
  return Supervisor(plan, signals, folder).run();
}

}  // namespace anyshmem::tools
