#pragma once

// Runs the PEs of a small job, as threads where that will do and as processes where one must die.

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "bootstrap/bootstrap.hpp"

namespace anyshmem::detail {

/// For waits that should not run out, even on a busy machine.
inline constexpr Seconds kPatience(30);

/// The Error that `body` throws, marked if it blames a peer; empty if there is none.
inline std::string error_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const PeerLost& error) {
    return concat("lost: ", error.what());
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

/// Runs `count` threads, and expects each to end with an Error that contains `cause`, or with none.
inline void run_threads(int count, const std::function<void(int)>& body,
                        const std::string& cause = {}) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      const std::string error = error_of([&] { body(index); });
      EXPECT_TRUE(cause.empty() ? error.empty() : error.find(cause) != std::string::npos)
          << "thread " << index << " got \"" << error << "\", not \"" << cause << '"';
    });
  }
}

/// Takes the one stall report that a test expects. A second one throws.
class OneStall {
 public:
  [[nodiscard]] StallReport after(double seconds) {
    return {Seconds(seconds), [this](const std::string& text) { said_.set_value(text); }};
  }
  [[nodiscard]] std::string await() const {
    return text_.wait_for(kPatience) == std::future_status::ready ? text_.get() : "no report";
  }

 private:
  std::promise<std::string> said_;
  std::shared_future<std::string> text_ = said_.get_future();
};

/// Owns a forked process. Fork before starting threads: the sanitizers demand it.
class Process {
 public:
  explicit Process(const std::function<void()>& body) : pid_(check_system(::fork(), "fork")) {
    if (pid_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    EXPECT_EQ(error_of(body), "");
    ::_exit(testing::Test::HasFailure() ? 1 : 0);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill(); }

  void kill() {
    if (pid_ > 0 && ::kill(pid_, SIGKILL) == 0) wait();
  }
  /// The status as waitpid gives it: 0 if the body passed.
  int wait() {
    int status = -1;
    ::waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

 private:
  pid_t pid_;
};

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace anyshmem::detail
