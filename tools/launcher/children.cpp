#include "launcher/children.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "util/descriptor.hpp"

namespace anyshmem::tools {
namespace {

using namespace std::chrono_literals;

struct Process {
  pid_t id;
  char state;
  pid_t parent;
  pid_t group;
};

std::vector<Process> list_processes() {
  std::vector<Process> processes;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    std::string stat;
    if (pid <= 0 || !std::getline(std::ifstream(entry.path() / "stat"), stat)) continue;
    // The line reads "pid (name) state parent group ...", and the name may hold anything.
    const Words fields = split(stat.substr(stat.rfind(')') + 1));
    if (fields.size() < 3) continue;
    processes.push_back({pid, fields[0].front(), std::stoi(fields[1]), std::stoi(fields[2])});
  }
  return processes;
}

/// A child's id cannot be reused until we reap it, so these are safe to signal.
std::vector<pid_t> list_children() {
  std::vector<pid_t> children;
  for (const Process& process : list_processes()) {
    if (process.parent == ::getpid()) children.push_back(process.id);
  }
  return children;
}

bool has_children() {
  while (reap()) {
  }
  siginfo_t info = {};
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

Signals::Signals() {
  sigemptyset(&answered_);
  for (const int signal :
       {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGPIPE}) {
    sigaddset(&answered_, signal);
  }
  struct sigaction hangup = {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&answered_, SIGHUP);  // Under nohup it stays ignored.
  check_system(::sigprocmask(SIG_BLOCK, &answered_, &previous_), "blocking signals");
}

int Signals::wait(Clock::time_point deadline) const {
  for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
    const std::chrono::nanoseconds left = std::min<Clock::duration>(deadline - now, 1h);
    const timespec timeout = {left / 1s, (left % 1s).count()};
    const int signal = ::sigtimedwait(&answered_, nullptr, &timeout);
    // A closed stderr must not keep us from cleaning up.
    if (signal > 0 && signal != SIGPIPE) return signal;
  }
  return 0;
}

void Signals::restore() const { ::sigprocmask(SIG_SETMASK, &previous_, nullptr); }

pid_t fork_child(const std::function<int()>& body) {
  const pid_t parent = ::getpid();
  const pid_t child = check_system(::fork(), "starting a process");
  if (child != 0) return child;
  try {
    check_system(::prctl(PR_SET_PDEATHSIG, SIGTERM), "tying a process to the launcher");
    if (::getppid() != parent) ::raise(SIGTERM);
    ::_exit(body());
  } catch (const std::exception& error) {
    say(error.what());
    ::_exit(kChildFailed);
  }
}

std::optional<Ended> reap() {
  Ended ended = {};
  ended.pid = ::waitpid(-1, &ended.wait_status, WNOHANG);
  return ended.pid > 0 ? std::optional(ended) : std::nullopt;
}

std::set<pid_t> stopped_groups() {
  std::set<pid_t> groups;
  for (const Process& process : list_processes()) {
    if (process.state == 'T') groups.insert(process.group);
  }
  return groups;
}

void adopt_orphans() { check_system(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopting orphans"); }

void signal_session(int signal) {
  if (!has_children()) return;
  for (const pid_t child : list_children()) {
    if (::getsid(child) == ::getsid(0)) ::kill(child, signal);
  }
}

void end_children(const Signals& signals, Clock::duration patience, Clock::duration grace) {
  const auto ask_at = Clock::now() + patience;
  const auto kill_at = ask_at + grace;
  std::vector<pid_t> asked;
  while (has_children()) {
    const auto now = Clock::now();
    if (now > kill_at + 30s) throw Error("a process of the job is stuck in the kernel or a driver");
    // Each round looks again, since a child that ends hands us its own children.
    for (const pid_t child : now < ask_at ? std::vector<pid_t>() : list_children()) {
      if (now >= kill_at) {
        ::kill(child, SIGKILL);
      } else if (std::count(asked.begin(), asked.end(), child) == 0) {
        ::kill(child, SIGTERM);
        asked.push_back(child);
      }
    }
    static_cast<void>(signals.wait(now + 100ms));
  }
}

void set_variable(const char* name, const std::string& value) {
  check_system(::setenv(name, value.c_str(), 1), "setting ", name);
}

void suggest_variable(const char* name, const std::string& value) {
  if (std::getenv(name) == nullptr) set_variable(name, value);
}

void silence(int descriptor) {
  const detail::Descriptor null(check_system(::open("/dev/null", O_RDWR), "opening /dev/null"));
  check_system(::dup2(null.get(), descriptor), "redirecting to /dev/null");
}

void say(const std::string& line) { std::fprintf(stderr, "anyshmem-run: %s\n", line.c_str()); }

}  // namespace anyshmem::tools
