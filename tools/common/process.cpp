#include "common/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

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
  // A handler, unlike SIG_IGN, is not inherited by the command.
  const auto previous = std::signal(SIGINT, [](int) {});
  pid_t child = 0;
  const int cause = ::posix_spawnp(&child, command.front().c_str(), nullptr, nullptr,
                                   to_argv(command).data(), environ);
  int status = 0;
  if (cause == 0) check_system(::waitpid(child, &status, 0), "waiting for ", command.front());
  std::signal(SIGINT, previous);
  if (cause != 0) throw cannot_run(command, cause);
  return shell_status(status);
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
  try {
    return body(Words(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 2;
  }
}

}  // namespace anyshmem::tools
