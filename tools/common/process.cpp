#include "common/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace anyshmem::tools {
namespace {

std::vector<char*> to_argv(const Words& command) {
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

Error cannot_run(const Words& command, int cause) {
  return Error("cannot run '", command.front(), "': ", std::generic_category().message(cause));
}

bool is_executable(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

/// While it lives, the signals that ask this process to end go to a child instead.
class SignalRelay {
 public:
  SignalRelay() {
    caught_ = 0;
    for (std::size_t i = 0; i < kSignals.size(); ++i) {
      former_[i] = std::signal(kSignals[i], relay);
      if (former_[i] == SIG_IGN) std::signal(kSignals[i], SIG_IGN);  // As under nohup.
    }
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], former_[i]);
  }

  /// The child's status, or the signal's if one came too late for the child.
  int wait_for(pid_t child, const std::string& name) {
    child_ = child;
    if (caught_ != 0) relay(caught_);
    int status = 0;
    check_system(::waitpid(child, &status, 0), "waiting for ", name);
    child_ = 0;
    return caught_ != 0 ? 128 + caught_ : shell_status(status);
  }

 private:
  static void relay(int signal) {
    caught_ = signal;
    if (child_ != 0) ::kill(child_, signal);
  }

  static constexpr std::array kSignals = {SIGHUP, SIGINT, SIGTERM};
  static inline volatile std::sig_atomic_t child_ = 0;
  static inline volatile std::sig_atomic_t caught_ = 0;
  std::array<void (*)(int), kSignals.size()> former_ = {};
};

}  // namespace

std::string quote(const Words& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && word.find_first_of(" \t\n\"'\\$`*?[]{}()<>|&;#~!") == std::string::npos) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char letter : word) line += letter == '\'' ? "'\\''" : std::string(1, letter);
    line += '\'';
  }
  return line;
}

Words split(const std::string& text) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(name) : std::nullopt;
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = concat(folder.empty() ? "." : folder, '/', name);
    if (is_executable(candidate)) return candidate;
  }
  return std::nullopt;
}

void exec(const Words& command) {
  ::execvp(command.front().c_str(), to_argv(command).data());
  throw cannot_run(command, errno);
}

int run(const Words& command) {
  SignalRelay signals;
  pid_t child = 0;
  const int cause = ::posix_spawnp(&child, command.front().c_str(), nullptr, nullptr,
                                   to_argv(command).data(), environ);
  if (cause != 0) throw cannot_run(command, cause);
  return signals.wait_for(child, command.front());
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string name = parent / "anyshmem-XXXXXX";
  check_system(::mkdtemp(name.data()) != nullptr ? 0 : -1, "making a folder in ", parent);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::default_parent() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

int run_main(const char* name, int (*body)(const Words&), int argc, char** argv) {
  std::signal(SIGCHLD, SIG_DFL);  // If the caller ignores it, no child can be waited for.
  try {
    // Neither our files nor those of mpirun or a compiler may take the number of a closed stream.
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
      if (::fcntl(stream, F_GETFD) >= 0) continue;
      check_system(::open("/dev/null", O_RDWR), "opening /dev/null");
    }
    return body(Words(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 2;
  }
}

}  // namespace anyshmem::tools
