// Starting other programs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "util/error.hpp"

namespace anyshmem::tools {

using detail::check_system;
using detail::concat;
using detail::Error;
using Words = std::vector<std::string>;

inline Words& operator+=(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}
inline Words operator+(Words words, const Words& more) { return words += more; }

/// The words as a shell would need them typed.
std::string quote(const Words& words);

/// The words between white space.
Words split(const std::string& text);

/// Looks for an executable file as a shell does: on PATH, unless the name has a slash.
std::optional<std::string> find_program(const std::string& name);

/// Replaces this process with the command, or throws.
[[noreturn]] void exec(const Words& command);

/// Runs the command and returns its status. Ctrl-C, SIGTERM and SIGHUP end only the command, so the
/// caller cleans up.
int run(const Words& command);

/// A result of waitpid as a shell reports it: 128 plus the signal, for a process that was killed.
int shell_status(int wait_status);

/// A folder that only this user can enter, removed with all that it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent = default_parent());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  static std::filesystem::path default_parent();
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The body of a command's main: a failure becomes one line that starts with the command's name.
int run_main(const char* name, int (*body)(const Words&), int argc, char** argv);

}  // namespace anyshmem::tools
