#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "settings/settings.hpp"

namespace anyshmem::detail {

enum class Launcher : std::uint8_t { kAlone, kAnyshmemRun, kOpenMpi, kMpich, kSrun, kTorchrun };

/// How this process was started.
struct Launch {
  Launcher kind = Launcher::kAlone;
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Among the job's processes on this machine; `rank` where not told.
  int local_size = 1;  ///< How many those are; `size` where not told.
  std::string job;     ///< Under anyshmem-run, the job id as text.

  /// Whether MPI_Init would join the other processes.
  [[nodiscard]] bool has_mpi() const {
    return kind == Launcher::kOpenMpi || kind == Launcher::kMpich || kind == Launcher::kSrun;
  }
};

/// Reads only the environment, so it works before init. Where launchers nest, it picks the one
/// that is usually innermost. Throws if that launcher's variables are incomplete or malformed.
Launch detect_launch(const Environment& environment = process_environment());

std::string_view launcher_name(Launcher kind);

}  // namespace anyshmem::detail
