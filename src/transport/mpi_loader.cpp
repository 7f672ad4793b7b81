#include "transport/mpi_loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>

#include "transport/plugin_file.hpp"
#include "util/fork.hpp"

namespace anyshmem::detail {
namespace {

struct LoadedMpi {
  MpiPlugin abi;
  int (*initialized)(int*);
  int (*finalized)(int*);
};

using Library = std::unique_ptr<void, decltype([](void* handle) { dlclose(handle); })>;

std::optional<LoadedMpi> mpi_in(void* scope) {
  using Query = int (*)(int*);
  const auto initialized = reinterpret_cast<Query>(dlsym(scope, "MPI_Initialized"));
  const auto finalized = reinterpret_cast<Query>(dlsym(scope, "MPI_Finalized"));
  if (initialized == nullptr || finalized == nullptr) return std::nullopt;
  const bool open_mpi = dlsym(scope, "ompi_mpi_comm_world") != nullptr;
  return LoadedMpi{open_mpi ? MpiPlugin::kOpenMpi : MpiPlugin::kMpich, initialized, finalized};
}

bool ask(int (*query)(int*), const char* name) {
  int answer = 0;
  if (const int result = query(&answer); result != 0)
    throw Error(name, " failed with code ", result);
  return answer != 0;
}

/// The files of the loaded libraries that belong to an MPI.
std::vector<std::string> mpi_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        if (std::string_view(object->dlpi_name).find("/libmpi") != std::string_view::npos) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

/// Also finds an MPI that was loaded privately, as a Python module may do.
std::optional<LoadedMpi> loaded_mpi() {
  if (auto mpi = mpi_in(RTLD_DEFAULT)) return mpi;
  for (const std::string& path : mpi_libraries()) {
    const Library library(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
    if (!library) continue;
    if (auto mpi = mpi_in(library.get())) return mpi;
  }
  return std::nullopt;
}

std::filesystem::path mpi_plugin_path(MpiPlugin abi) {
  return plugin_path(abi == MpiPlugin::kOpenMpi ? "mpi_openmpi" : "mpi_mpich");
}

MpiPlugin choose_abi(const Launch& launch, const Settings& settings) {
  if (const auto mpi = loaded_mpi()) return mpi->abi;
  if (launch.kind == Launcher::kOpenMpi) return MpiPlugin::kOpenMpi;
  if (launch.kind == Launcher::kMpich) return MpiPlugin::kMpich;
  if (settings.mpi_plugin != MpiPlugin::kAuto) return settings.mpi_plugin;

  // Launchers speak PMI to the MPICH family, and PMIx to Open MPI.
  const bool pmi = launch.pmi == Pmi::kPmi;
  const MpiPlugin likely = pmi ? MpiPlugin::kMpich : MpiPlugin::kOpenMpi;
  const MpiPlugin other = pmi ? MpiPlugin::kOpenMpi : MpiPlugin::kMpich;
  const bool only_other = !exists(mpi_plugin_path(likely)) && exists(mpi_plugin_path(other));
  return only_other ? other : likely;
}

bool is_step_without_pmi(const Launch& launch) {
  return launch.kind == Launcher::kSrun && launch.pmi == Pmi::kNone;
}

/// Cray's MPICH aborts in MPI_Init if it is told to support GPU buffers and the program is not
/// linked to its GPU transport layer, GTL. The proxy passes only host memory, so it does without.
void drop_gpu_support_without_gtl() {
  constexpr const char* kSwitch = "MPICH_GPU_SUPPORT_ENABLED";
  if (std::getenv(kSwitch) == nullptr) return;
  for (const std::string& path : mpi_libraries()) {
    if (path.find("/libmpi_gtl") != std::string::npos) return;
  }
  check_system(::setenv(kSwitch, "0", 1), "cannot set ", kSwitch);
}

void prepare_to_start(MpiPlugin abi, const PluginRequest& request) {
  if (abi == MpiPlugin::kMpich) drop_gpu_support_without_gtl();
  // Said beforehand, since MPI_Init may abort. It is no error: an MPI that is linked to Slurm's own
  // PMI library needs no server. Every PE says it, because the first abort ends the others.
  if (is_step_without_pmi(request.launch) && request.launch.size > 1 && request.stall.say) {
    request.stall.say(
        "warning: this job needs MPI, but srun gave it no PMI server; if MPI now fails to start, "
        "use srun --mpi=pmix for Open MPI or --mpi=pmi2 for MPICH");
  }
}

}  // namespace

bool mpi_is_running() {
  const auto mpi = loaded_mpi();
  return mpi && ask(mpi->initialized, "MPI_Initialized") && !ask(mpi->finalized, "MPI_Finalized");
}

bool mpi_was_started() {
  const auto mpi = loaded_mpi();
  return mpi && (ask(mpi->initialized, "MPI_Initialized") || ask(mpi->finalized, "MPI_Finalized"));
}

bool has_mpi_plugin(const Launch& launch, const Settings& settings) {
  return exists(mpi_plugin_path(choose_abi(launch, settings)));
}

bool bootstraps_by_mpi(const Launch& launch, const Settings& settings) {
  if (is_forked_from_job || launch.kind == Launcher::kAnyshmemRun) return false;
  if (mpi_is_running()) return true;
  if (!launch.has_mpi() || (launch.size == 1 && launch.size_is_known)) return false;
  // A program that is linked to MPI may count on the library to start it.
  if (launch.job.empty() || loaded_mpi()) return true;
  return !is_step_without_pmi(launch) && has_mpi_plugin(launch, settings);
}

bool starts_mpi_alone(const host::InitOptions& options, const Launch& launch) {
  if (!options.starts_linked_mpi || launch.size != 1 || is_forked_from_job) return false;
  if (launch.kind == Launcher::kTorchrun || is_step_without_pmi(launch)) return false;
  const auto mpi = loaded_mpi();
  return mpi && !ask(mpi->finalized, "MPI_Finalized") && exists(mpi_plugin_path(mpi->abi));
}

void* load_mpi_entry(const char* name, const PluginRequest& request) {
  const MpiPlugin abi = choose_abi(request.launch, request.settings);
  const char* family = abi == MpiPlugin::kOpenMpi ? "Open MPI" : "MPICH";
  const std::filesystem::path path = mpi_plugin_path(abi);
  if (!exists(path)) {
    throw Error("this job needs the plug-in for ", family, ", but there is no ", path.string(),
                "; install that MPI's development files and build anyshmem again");
  }
  const auto program_mpi = loaded_mpi();
  void* entry = load_entry(path, family, name);
  if (program_mpi && program_mpi->initialized != loaded_mpi()->initialized) {
    throw Error("the program has loaded another MPI library than ", path.string(),
                " was built with; build anyshmem against the program's MPI");
  }
  if (!mpi_is_running()) prepare_to_start(abi, request);
  return entry;
}

}  // namespace anyshmem::detail
