#include "launcher/plan.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "common/gpus.hpp"
#include "config/launch.hpp"
#include "config/settings.hpp"
#include "launcher/children.hpp"
#include "transport/plugin.hpp"

namespace anyshmem::tools {
namespace {

template <class Record>
Record read_at(std::istream& file, std::uint64_t offset) {
  Record record = {};
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

/// The names of the libraries that the program links, and of the functions that it takes from them.
/// A script has none.
std::string dynamic_names(const std::string& program) {
  std::ifstream file(find_program(program).value_or(program), std::ios::binary);
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (!std::equal(header.e_ident, header.e_ident + SELFMAG, ELFMAG)) return {};
  const auto section = [&](std::uint64_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (unsigned index = 0; file && index < header.e_shnum; ++index) {
    const Elf64_Shdr dynamic = section(index);
    if (dynamic.sh_type != SHT_DYNAMIC) continue;
    const Elf64_Shdr table = section(dynamic.sh_link);
    std::string names(std::min<std::uint64_t>(table.sh_size, 1U << 28), '\0');
    file.seekg(static_cast<std::streamoff>(table.sh_offset));
    file.read(names.data(), static_cast<std::streamsize>(names.size()));
    return names;
  }
  return {};
}

/// The device whose library the program links. An interpreter does not tell.
std::optional<Device> linked_device(const std::string& names) {
  for (const Device device : kDevices) {
    if (names.find(library_file(device).filename().string()) != std::string::npos) return device;
  }
  return std::nullopt;
}

/// Whether the PEs of a job with forced paths can do without mpirun. An mpirun that the user has
/// named is never passed over.
bool goes_by_ucx(const detail::Settings& settings) {
  if (settings.transport != detail::TransportKind::kAuto) {
    return settings.transport == detail::TransportKind::kUcx;
  }
  const auto has = [](const char* plugin) {
    return exists(library_folder() / detail::plugin_file_name(plugin));
  };
  const bool has_mpi = find_program("mpirun") && (has("mpi_openmpi") || has("mpi_mpich"));
  return has("ucx") && !has_mpi && settings.mpirun == detail::Settings{}.mpirun;
}

}  // namespace

Plan::Plan(const RunOptions& options) : pes(options.pes), command(options.command) {
  const detail::Settings settings = detail::read_settings();
  survivors_go_on = settings.return_on_error;

  if (options.mpi || (settings.pretends_nodes() && !goes_by_ucx(settings))) {
    mpirun = split(settings.mpirun);
    if (mpirun.empty() || !find_program(mpirun.front())) {
      const char* setting =
          settings.pes_per_node != 0 ? "ANYSHMEM_PES_PER_NODE" : "ROCSHMEM_BACKEND=ro";
      throw Error(options.mpi ? "--mpi" : setting, " needs MPI, but there is no '", settings.mpirun,
                  "'; install Open MPI or MPICH, or set ANYSHMEM_MPIRUN");
    }
  }

  const std::string names = dynamic_names(command.front());
  const std::optional<Device> linked = linked_device(names);
  const auto count_gpus = [&](Device device) {
    return linked.value_or(device) == device ? static_cast<int>(list_gpus(device).found.size()) : 0;
  };
  const int nvidia_gpus = count_gpus(Device::kCuda);
  if (!settings.gpu) gpus = nvidia_gpus > 0 ? nvidia_gpus : count_gpus(Device::kHip);

  const int sharing = gpus == 0 ? pes : (pes + gpus - 1) / gpus;
  if (nvidia_gpus == 0 || sharing == 1 || !options.mps) return;
  if (std::getenv("CUDA_MPS_PIPE_DIRECTORY") == nullptr) {  // Else the user has a server.
    mps_control = find_mps_control();
    if (!mps_control) {
      say("warning: PEs share a GPU, but there is no nvidia-cuda-mps-control; they will take "
          "turns");
      return;
    }
  }
  mps_share = std::max(100 / sharing, 1);
  // More queues take up to 2 s to open, so only a program that queues waits on streams gets them.
  if (mps_control && names.find("wait_on_stream") != std::string::npos) {
    constexpr int kQueuesOfServer = 96;
    // A proxy's context takes as many as its PE's.
    const bool may_have_proxies = gpus > 1 || settings.pretends_nodes() || settings.p2p_groups ||
                                  !settings.peer_atomics || settings.host_heap ||
                                  settings.chaos_seed;
    mps_queues = std::clamp(kQueuesOfServer / sharing / (may_have_proxies ? 2 : 1), 2, 32);
  }
}

void Plan::export_share() const {
  if (mps_queues != 0) suggest_variable("CUDA_DEVICE_MAX_CONNECTIONS", concat(mps_queues));
  if (mps_share == 0 || std::getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE") != nullptr) return;
  set_variable("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", concat(mps_share));
  set_variable("ANYSHMEM_MPS_SHARE", concat(mps_share));
}

void export_place(int pe, int gpus) {
  const std::string place = concat(gpus == 0 ? pe : pe % gpus);
  if (gpus != 0) set_variable("ANYSHMEM_GPU", place);
  // rocSHMEM's examples pass this to hipSetDevice. Open MPI's own mpirun has set it already, and
  // may have been told of several machines.
  if (detail::detect_launch().kind != detail::Launcher::kOpenMpi) {
    set_variable("OMPI_COMM_WORLD_LOCAL_RANK", place);
  }
}

}  // namespace anyshmem::tools
