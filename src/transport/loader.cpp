// Picks the plug-in for this process's MPI, and loads it.
#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transport/plugin.hpp"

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

/// Also finds an MPI that was loaded privately, as a Python module may do.
std::optional<LoadedMpi> loaded_mpi() {
  if (auto mpi = mpi_in(RTLD_DEFAULT)) return mpi;
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        if (std::string_view(object->dlpi_name).find("/libmpi") != std::string_view::npos) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
        }
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    const Library library(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
    if (!library) continue;
    if (auto mpi = mpi_in(library.get())) return mpi;
  }
  return std::nullopt;
}

std::filesystem::path plugin_path(MpiPlugin abi) {
  Dl_info self{};
  if (dladdr(kPluginEntry, &self) == 0) throw Error("cannot find the library's own file");
  const char* name =
      abi == MpiPlugin::kOpenMpi ? "libanyshmem_mpi_openmpi.so" : "libanyshmem_mpi_mpich.so";
  return std::filesystem::path(self.dli_fname).replace_filename(name);
}

MpiPlugin choose_abi(Launcher launcher, const Settings& settings) {
  if (const auto mpi = loaded_mpi()) return mpi->abi;
  if (launcher == Launcher::kOpenMpi) return MpiPlugin::kOpenMpi;
  if (launcher == Launcher::kMpich) return MpiPlugin::kMpich;
  if (settings.mpi_plugin != MpiPlugin::kAuto) return settings.mpi_plugin;

  // Slurm speaks PMI-2 to the MPICH family, and PMIx to Open MPI.
  const bool pmi = process_environment().contains("PMI_FD");
  const MpiPlugin likely = pmi ? MpiPlugin::kMpich : MpiPlugin::kOpenMpi;
  const MpiPlugin other = pmi ? MpiPlugin::kOpenMpi : MpiPlugin::kMpich;
  const bool only_other = !exists(plugin_path(likely)) && exists(plugin_path(other));
  return only_other ? other : likely;
}

std::unique_ptr<Network> open(PluginRequest request, const Settings& settings) {
  request.timeout = Seconds(settings.init_timeout_s);
  request.launch = detect_launch();
  const MpiPlugin abi = choose_abi(request.launch.kind, settings);
  const char* family = abi == MpiPlugin::kOpenMpi ? "Open MPI" : "MPICH";
  const std::filesystem::path path = plugin_path(abi);
  if (!exists(path)) {
    throw Error("this job needs the plug-in for ", family, ", but there is no ", path.string(),
                "; install that MPI's development files and build anyshmem again");
  }
  const auto program_mpi = loaded_mpi();
  // Never closed: MPI starts once in a process, and is finalized at exit.
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  void* entry = plugin != nullptr ? dlsym(plugin, kPluginEntry) : nullptr;
  if (entry == nullptr) throw Error("cannot load the plug-in for ", family, ": ", dlerror());
  if (program_mpi && program_mpi->initialized != loaded_mpi()->initialized) {
    throw Error("the program has loaded another MPI library than ", path.string(),
                " was built with; build anyshmem against the program's MPI");
  }
  return std::unique_ptr<Network>(reinterpret_cast<PluginEntry*>(entry)(request));
}

}  // namespace

std::unique_ptr<Network> open_mpi(const void* comm, const Settings& settings,
                                  const StallReport& stall) {
  return open({.comm = comm, .stall = stall}, settings);
}

std::unique_ptr<Network> open_mpi_for_job(int my_pe, int n_pes, const Settings& settings,
                                          const StallReport& stall) {
  if (n_pes > 1 && !mpi_is_initialized() && !detect_launch().has_mpi()) {
    throw Error("this job needs the proxy, which needs MPI, but no MPI launcher started it; ",
                "start its ", n_pes, " processes with mpirun or srun, or keep it on one node ",
                "without ROCSHMEM_BACKEND=ro and ANYSHMEM_PES_PER_NODE");
  }
  return open({.my_pe = my_pe, .n_pes = n_pes, .stall = stall}, settings);
}

bool mpi_is_initialized() {
  const auto mpi = loaded_mpi();
  int initialized = 0;
  int finalized = 0;
  return mpi && mpi->initialized(&initialized) == 0 && mpi->finalized(&finalized) == 0 &&
         initialized != 0 && finalized == 0;
}

}  // namespace anyshmem::detail
