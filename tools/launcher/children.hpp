// The processes below this one, and the signals that steer them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <set>

#include "common/process.hpp"

namespace anyshmem::tools {

using Clock = std::chrono::steady_clock;

/// While it lives, the signals that a launcher answers are blocked and come only from wait().
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals() { restore(); }

  /// The next signal, SIGCHLD included; 0 once the deadline has passed.
  [[nodiscard]] int wait(Clock::time_point deadline = Clock::time_point::max()) const;

  /// For a child that is about to become another program.
  void restore() const;

 private:
  sigset_t answered_ = {};
  sigset_t previous_ = {};
};

/// The status of a child whose body threw, as for a command that a shell cannot run.
inline constexpr int kChildFailed = 127;

/// Runs `body` in a child, which exits with its result and gets SIGTERM should this process die.
pid_t fork_child(const std::function<int()>& body);

struct Ended {
  pid_t pid;
  int wait_status;
};

/// A child that has ended, if there is one.
std::optional<Ended> reap();

/// The process groups with a member that a signal, and not a debugger, has stopped.
std::set<pid_t> stopped_groups();

/// Makes this process the parent of any descendant that loses its own, so that none can be missed.
void adopt_orphans();

/// Signals the children that have not left this process's session, as a daemon does.
void signal_session(int signal);

/// Returns once no child is left. They get `patience` to end by themselves, then SIGTERM and
/// `grace`, then SIGKILL.
void end_children(const Signals& signals, Clock::duration patience, Clock::duration grace);

void set_variable(const char* name, const std::string& value);
/// Leaves a value that the user chose.
void suggest_variable(const char* name, const std::string& value);

/// Points the descriptor at /dev/null.
void silence(int descriptor);

/// Prints one line for the user.
void say(const std::string& line);

}  // namespace anyshmem::tools
