#include "config/launch.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "config/values.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

/// The environment variables of a launcher. A name is empty if the launcher has no such variable.
struct Signature {
  Launcher kind;
  std::string_view marker;
  std::string_view rank;
  std::string_view size;
  std::string_view local_rank;
  std::string_view local_size;
};

// Where launchers nest, the inner one comes first. Slurm may set PMI_RANK as well, so MPICH's own
// launcher is known by another variable, and a bare PMI comes later. A batch script has
// SLURM_PROCID but is no step. PALS is the mpiexec of HPE Cray machines.
constexpr std::array<Signature, 9> kSignatures{{
    {Launcher::kAnyshmemRun, "ANYSHMEM_JOB", "ANYSHMEM_PE", "ANYSHMEM_N_PES", "", ""},
    {Launcher::kTorchrun, "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", "LOCAL_RANK",
     "LOCAL_WORLD_SIZE"},
    {Launcher::kOpenMpi, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {Launcher::kMpich, "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID",
     "MPI_LOCALNRANKS"},
    {Launcher::kMpich, "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE",
     "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {Launcher::kSrun, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
     "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
    {Launcher::kPmi, "PMI_SIZE", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"},
    {Launcher::kPmix, "PMIX_RANK", "PMIX_RANK", "", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
    {Launcher::kPmi, "PALS_RANKID", "PALS_RANKID", "", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
}};

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto variable = name.empty() ? environment.end() : environment.find(name);
  return variable == environment.end() ? std::string_view() : trim(variable->second);
}

/// Entry `index` of one of Slurm's lists of counts, in which "4(x2),3" stands for 4, 4 and 3.
std::optional<std::uint64_t> slurm_count(std::string_view list, std::uint64_t index) {
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(','));
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
    const std::size_t mark = entry.ends_with(')') ? entry.find("(x") : std::string_view::npos;
    const auto repeats = mark == std::string_view::npos
                             ? 1
                             : parse_unsigned(entry.substr(mark + 2, entry.size() - mark - 3));
    if (!repeats) break;
    if (index < *repeats) return parse_unsigned(entry.substr(0, mark));
    index -= *repeats;
  }
  return std::nullopt;
}

class LaunchReader {
 public:
  LaunchReader(const Environment& environment, const Signature& signature)
      : environment_(environment), signature_(signature) {}

  [[nodiscard]] Launch read() const {
    Launch launch;
    launch.kind = signature_.kind;
    launch.size_is_known = !signature_.size.empty();
    const int most = launch.size_is_known ? number(signature_.size, 1, kMost) : kMost;
    launch.rank = number(signature_.rank, 0, most - 1);
    launch.local_rank =
        has(signature_.local_rank) ? number(signature_.local_rank, 0, most - 1) : launch.rank;
    const std::optional<int> here = local_size(launch.local_rank + 1, most);
    launch.size = launch.size_is_known
                      ? most
                      : std::max(launch.rank + 1, here.value_or(launch.local_rank + 1));
    launch.local_size = here.value_or(launch.size);

    if (launch.kind == Launcher::kAnyshmemRun) launch.job = text("ANYSHMEM_JOB");
    if (launch.kind == Launcher::kSrun && here == launch.size) {
      launch.job = slurm_step();
    }
    launch.pmi = pmi();
    return launch;
  }

 private:
  static constexpr int kMost = std::numeric_limits<int>::max();

  [[nodiscard]] std::string_view text(std::string_view name) const {
    return value_of(environment_, name);
  }
  [[nodiscard]] bool has(std::string_view name) const { return !text(name).empty(); }

  static bool is_between(std::optional<std::uint64_t> value, int least, int most) {
    return value && std::cmp_greater_equal(*value, least) && std::cmp_less_equal(*value, most);
  }

  [[nodiscard]] int number(std::string_view name, int least, int most) const {
    if (!has(name)) {
      throw Error(signature_.marker, " is set, as under ", launcher_name(signature_.kind), ", but ",
                  name, " is not");
    }
    const auto value = parse_unsigned(text(name));
    if (!value || !is_between(value, least, most)) {
      throw Error(name, " is ", printable(text(name)), ", but must be a whole number from ", least,
                  " to ", most);
    }
    return static_cast<int>(*value);
  }

  [[nodiscard]] std::optional<int> local_size(int least, int most) const {
    const std::string_view name = signature_.local_size;
    if (!has(signature_.local_rank) || !has(name)) return std::nullopt;
    if (signature_.kind != Launcher::kSrun) return number(name, least, most);
    // Slurm does not always list the nodes in the order of their numbers: not in a heterogeneous
    // step, for one. So a list that does not fit is no error.
    const auto node = parse_unsigned(text("SLURM_NODEID"));
    const auto count = node ? slurm_count(text(name), *node) : std::nullopt;
    if (!count || !is_between(count, least, most) || has("SLURM_HET_SIZE")) return std::nullopt;
    return static_cast<int>(*count);
  }

  /// srun's port tells apart two clusters of one name, and two runs of a requeued job.
  [[nodiscard]] std::string slurm_step() const {
    if (!has("SLURM_JOB_ID") || !has("SLURM_STEP_ID")) return {};
    return concat(text("SLURM_CLUSTER_NAME"), ' ', text("SLURM_JOB_ID"), '.', text("SLURM_STEP_ID"),
                  ' ', text("SLURM_SRUN_COMM_PORT"));
  }

  [[nodiscard]] Pmi pmi() const {
    if (signature_.kind == Launcher::kPmi) return Pmi::kPmi;
    if (has("PMIX_RANK")) return Pmi::kPmix;
    return has("PMI_FD") || has("PMI_RANK") || has("PALS_RANKID") ? Pmi::kPmi : Pmi::kNone;
  }

  const Environment& environment_;
  const Signature& signature_;
};

/// Whether a launcher's variables, though set, describe something other than this job.
bool is_inherited(const Environment& environment, Launcher kind) {
  const auto value = [&](std::string_view name) { return value_of(environment, name); };
  // Open MPI 4 gives PMIx's variables to a process that no launcher started, and to its children.
  const bool has_pmix = !value("PMIX_RANK").empty() && value("OMPI_MCA_ess") != "singleton";
  if (kind == Launcher::kPmix) return !has_pmix;
  // In an allocation, prterun runs its daemons as a step, which may have a PMI of its own.
  return (kind == Launcher::kSrun || kind == Launcher::kPmi) && has_pmix &&
         !value("SLURM_STEP_NUM_TASKS").empty() &&
         !value("PMIX_NAMESPACE").starts_with("slurm.pmix.");
}

constexpr const char* kTaken = "ANYSHMEM_TAKEN";  ///< Entries of the form "<place>@<pid>;".

/// A digest of the launcher's variables, which children inherit unless they are launched anew.
std::string place_of(const Environment& environment, const Signature& signature) {
  std::vector<std::string_view> names{signature.marker, signature.rank, signature.size};
  if (signature.kind == Launcher::kTorchrun) names.emplace_back("TORCHELASTIC_ERROR_FILE");
  if (Launch{signature.kind}.has_mpi())
    names.insert(names.end(), {"PMIX_NAMESPACE", "SLURM_STEP_ID"});
  std::string text;
  for (const std::string_view name : names)
    text += concat(name, '=', value_of(environment, name), ' ');
  return concat(std::hex, std::hash<std::string>{}(text), '@');
}

bool is_taken_by_another(const Environment& environment, const Signature& signature) {
  const std::string_view taken = value_of(environment, kTaken);
  const std::string place = place_of(environment, signature);
  return taken.find(place) != std::string_view::npos &&
         taken.find(concat(place, ::getpid(), ';')) == std::string_view::npos;
}

}  // namespace

void take_place() {
  const Environment environment = process_environment();
  std::string taken(value_of(environment, kTaken));
  for (const Signature& signature : kSignatures) {
    if (value_of(environment, signature.marker).empty()) continue;
    const std::string place = place_of(environment, signature);
    if (taken.find(place) == std::string::npos) taken += concat(place, ::getpid(), ';');
  }
  if (taken == value_of(environment, kTaken)) return;
  check_system(::setenv(kTaken, taken.c_str(), 1), "cannot set ", kTaken);
}

Launch detect_launch(const Environment& environment) {
  for (const Signature& signature : kSignatures) {
    if (!value_of(environment, signature.marker).empty() &&
        !is_inherited(environment, signature.kind) &&
        !is_taken_by_another(environment, signature)) {
      return LaunchReader(environment, signature).read();
    }
  }
  return {};
}

void take_leave_of_pmi() {
  const char* variable = std::getenv("PMI_FD");
  if (variable == nullptr) return;
  constexpr std::string_view kRequest = "cmd=finalize\n";
  constexpr int kAnswerMs = 1000;
  pollfd server{static_cast<int>(std::strtol(variable, nullptr, 10)), POLLIN, 0};
  // The process ends whether or not the server answers.
  if (::send(server.fd, kRequest.data(), kRequest.size(), MSG_NOSIGNAL) < 0) return;
  if (::poll(&server, 1, kAnswerMs) <= 0) return;
  std::array<char, 128> answer{};
  static_cast<void>(::recv(server.fd, answer.data(), answer.size(), 0));
}

std::string_view launcher_name(Launcher kind) {
  switch (kind) {
    case Launcher::kAlone: break;
    case Launcher::kAnyshmemRun: return "anyshmem-run";
    case Launcher::kOpenMpi: return "Open MPI's mpirun";
    case Launcher::kMpich: return "MPICH's mpirun";
    case Launcher::kSrun: return "srun";
    case Launcher::kTorchrun: return "torchrun";
    case Launcher::kPmi: return "a PMI launcher";
    case Launcher::kPmix: return "a PMIx launcher";
  }
  return "no launcher";
}

}  // namespace anyshmem::detail
