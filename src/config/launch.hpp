#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "config/settings.hpp"

namespace anyshmem::detail {

/// kPmi and kPmix stand for any other launcher that speaks that protocol to MPI.
enum class Launcher : std::uint8_t {
  kAlone,
  kAnyshmemRun,
  kOpenMpi,
  kMpich,
  kSrun,
  kTorchrun,
  kPmi,
  kPmix
};

/// The server from which MPI_Init would learn of the other processes.
enum class Pmi : std::uint8_t { kNone, kPmi, kPmix };

/// How this process was started.
struct Launch {
  Launcher kind = Launcher::kAlone;
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< The rank on this machine, or `rank` if the launcher gives none.
  int local_size = 1;  ///< The processes on this machine, or `size` if the launcher gives none.
  /// Under anyshmem-run, the job id as text. Under srun, if the step lies on one machine, a name
  /// that no other running step has.
  std::string job{};
  /// Some launchers tell the size only to MPI. Then `size` is just the least that it can be.
  bool size_is_known = true;
  Pmi pmi = Pmi::kNone;

  /// Whether MPI_Init would join the other processes.
  [[nodiscard]] bool has_mpi() const {
    return kind != Launcher::kAlone && kind != Launcher::kAnyshmemRun &&
           kind != Launcher::kTorchrun;
  }
};

/// Reads only the environment, so it works before init. Where launchers nest, it picks the one
/// that is usually innermost. Throws if that launcher's variables are incomplete or malformed.
Launch detect_launch(const Environment& environment = process_environment());

/// Makes this process the one that its launchers' variables describe. The processes that it starts
/// inherit the variables, and from now on detect_launch() ignores them there.
void take_place();

/// Tells MPICH's mpirun that this process is about to end on purpose, as MPI_Finalize would.
/// Otherwise a race decides whether mpirun reports the exit status or a crash.
void take_leave_of_pmi();

std::string_view launcher_name(Launcher kind);

}  // namespace anyshmem::detail
