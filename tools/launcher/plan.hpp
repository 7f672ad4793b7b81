// What a job needs, decided before anything is started.
#pragma once

#include <chrono>
#include <optional>

#include "launcher/options.hpp"

namespace anyshmem::tools {

struct Plan {
  /// Throws if a setting is bad, or if the job needs an mpirun that is not there.
  explicit Plan(const RunOptions& options);

  /// From SIGTERM to SIGKILL. Killing a client whose kernels run can hang MPS, so there it is
  /// longer.
  [[nodiscard]] std::chrono::seconds grace() const {
    return std::chrono::seconds(mps_share != 0 ? 20 : 3);
  }

  /// Sets the variables that give each PE its part of a GPU, where the user has not.
  void export_share() const;

  int pes;
  Words command;
  /// Whether the other PEs go on when one fails.
  bool survivors_go_on = false;
  /// PE p gets GPU p modulo this. 0: there is no GPU to assign.
  int gpus = 0;
  /// The percentage of its GPU that a PE gets under MPS. 0: no MPS.
  int mps_share = 0;
  /// How many hardware queues a PE takes from the job's own MPS server. 0: CUDA's default.
  int mps_queues = 0;
  /// The program that starts a private MPS server, if the job needs one.
  std::optional<std::string> mps_control;
  /// Empty if the launcher starts the PEs itself.
  Words mpirun;
};

/// Sets the variables from which the library and the program choose a GPU for this PE.
void export_place(int pe, int gpus);

}  // namespace anyshmem::tools
