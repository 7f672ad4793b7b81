#include "bootstrap/launch.hpp"

#include <array>
#include <limits>
#include <utility>

#include "settings/values.hpp"
#include "support/error.hpp"

namespace anyshmem::detail {
namespace {

struct Signature {
  Launcher kind;
  std::string_view marker;
  std::string_view rank;
  std::string_view size;
  std::string_view local_rank;
};

// Innermost first. Slurm may set PMI_RANK as well, so MPICH's own launcher is known by another
// variable, and a bare PMI comes last. A batch script has SLURM_PROCID but is no step.
constexpr std::array<Signature, 6> kSignatures{{
    {Launcher::kAnyshmemRun, "ANYSHMEM_JOB", "ANYSHMEM_PE", "ANYSHMEM_N_PES", "ANYSHMEM_PE"},
    {Launcher::kTorchrun, "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {Launcher::kOpenMpi, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK"},
    {Launcher::kMpich, "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {Launcher::kSrun, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
     "SLURM_LOCALID"},
    {Launcher::kMpich, "PMI_SIZE", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
}};

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto variable = environment.find(name);
  return variable == environment.end() ? std::string_view() : trim(variable->second);
}

Launch read_launch(const Environment& environment, const Signature& signature) {
  const auto number = [&](std::string_view name, int least, int most) {
    const std::string_view text = value_of(environment, name);
    if (text.empty()) {
      throw Error(signature.marker, " is set, as under ", launcher_name(signature.kind), ", but ",
                  name, " is not");
    }
    const auto value = parse_unsigned(text);
    if (!value || std::cmp_less(*value, least) || std::cmp_greater(*value, most)) {
      throw Error(name, " is ", printable(text), ", but must be a whole number from ", least,
                  " to ", most);
    }
    return static_cast<int>(*value);
  };
  Launch launch;
  launch.kind = signature.kind;
  launch.size = number(signature.size, 1, std::numeric_limits<int>::max());
  launch.rank = number(signature.rank, 0, launch.size - 1);
  launch.local_rank = value_of(environment, signature.local_rank).empty()
                          ? launch.rank
                          : number(signature.local_rank, 0, launch.size - 1);
  launch.local_size = launch.size;
  launch.job = value_of(environment, "ANYSHMEM_JOB");
  return launch;
}

}  // namespace

Launch detect_launch(const Environment& environment) {
  for (const Signature& signature : kSignatures) {
    if (!value_of(environment, signature.marker).empty())
      return read_launch(environment, signature);
  }
  return {};
}

std::string_view launcher_name(Launcher kind) {
  switch (kind) {
    case Launcher::kAlone: break;
    case Launcher::kAnyshmemRun: return "anyshmem-run";
    case Launcher::kOpenMpi: return "Open MPI's mpirun";
    case Launcher::kMpich: return "MPICH's mpirun";
    case Launcher::kSrun: return "srun";
    case Launcher::kTorchrun: return "torchrun";
  }
  return "no launcher";
}

}  // namespace anyshmem::detail
