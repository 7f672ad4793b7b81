#pragma once

#include <sys/wait.h>

#include <cstring>
#include <optional>

#include "launcher/children.hpp"
#include "util/exit_status.hpp"

namespace anyshmem::tools {

/// Works out, from the order in which PEs end, which one is to blame, and says so once.
class JobOutcome {
 public:
  void pe_ended(int pe, int wait_status) {
    if (wait_status == 0) return;
    if (shell_status(wait_status) != kNoticedFailure) {
      blame(pe, wait_status);
    } else if (!first_to_notice_) {
      first_to_notice_ = Failure{pe, wait_status};
    }
  }

  void interrupted(int signal) {
    decide(128 + signal, concat("stopping the job on ", describe_signal(signal)));
  }

  /// This is printed even after another PE's failure, which the stopped PE may have caused.
  void pe_left_stopped(int pe) {
    say(concat("PE ", pe, " is stopped, and no PE runs any more; ending it"));
    if (status_ == 0) status_ = 128 + SIGSTOP;
  }

  /// Settles on a PE that only noticed a failure, if there is no better. Once the launcher stops
  /// PEs itself, their ends say nothing about the cause.
  void close() {
    if (first_to_notice_) blame(first_to_notice_->pe, first_to_notice_->wait_status);
  }

  /// The job's exit status; 0 while no failure is known.
  [[nodiscard]] int status() const { return status_; }

 private:
  /// The status of a PE that ends because another one did. It may well be the first to end.
  static constexpr int kNoticedFailure = detail::kPeerFailure;

  struct Failure {
    int pe;
    int wait_status;
  };

  static std::string describe_signal(int signal) {
    return concat("signal ", signal, " (", ::strsignal(signal), ")");
  }

  void blame(int pe, int wait_status) {
    const int status = shell_status(wait_status);
    if (WIFSIGNALED(wait_status)) {
      decide(status, concat("PE ", pe, " was killed by ", describe_signal(WTERMSIG(wait_status))));
    } else {
      decide(status, concat("PE ", pe, " exited with status ", status,
                            status == kNoticedFailure ? ", after another PE left the job" : ""));
    }
  }

  void decide(int status, const std::string& reason) {
    if (status_ != 0) return;
    status_ = status;
    say(reason);
  }

  int status_ = 0;
  std::optional<Failure> first_to_notice_;
};

}  // namespace anyshmem::tools
