#include "launcher/mps.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

namespace anyshmem::tools {

MpsServer::MpsServer(const Signals& signals, std::string control,
                     const std::filesystem::path& folder)
    : signals_(signals), control_(std::move(control)) {
  set_variable("CUDA_MPS_PIPE_DIRECTORY", folder);
  set_variable("CUDA_MPS_LOG_DIRECTORY", folder);
  int status = 0;
  check_system(::waitpid(start({control_, "-d"}), &status, 0), "waiting for ", control_);
  if (status != 0) {
    throw Error("cannot start MPS: '", control_, " -d' ended with status ", shell_status(status),
                "; --no-mps does without it");
  }
  // The daemon has applied this, and numbers the GPUs that are left from 0 for its clients.
  ::unsetenv("CUDA_VISIBLE_DEVICES");
}

MpsServer::~MpsServer() {
  try {
    // The server waits for its clients to end, for at most this many seconds.
    static_cast<void>(start({"/bin/sh", "-c", "echo quit -t 5 | \"$0\"", control_}));
  } catch (const Error& error) {
    say(concat("cannot stop MPS: ", error.what()));
  }
}

pid_t MpsServer::start(const Words& command) const {
  return fork_child([&]() -> int {
    check_system(::setsid(), "starting a session");
    // The daemon looks for the server on PATH. Its own share would cap every client's.
    const char* path = std::getenv("PATH");
    set_variable("PATH", concat(std::filesystem::path(control_).parent_path().string(), ':',
                                path != nullptr ? path : "/usr/bin"));
    ::unsetenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) silence(descriptor);
    signals_.restore();
    exec(command);
  });
}

}  // namespace anyshmem::tools
