#include "launcher/plan.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "bootstrap/launch.hpp"
#include "common/gpus.hpp"
#include "launcher/children.hpp"
#include "settings/settings.hpp"

namespace anyshmem::tools {
namespace {

template <class Record>
Record read_at(std::istream& file, std::uint64_t offset) {
  Record record = {};
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

/// The device whose library the program links. A script, or an interpreter, does not tell.
std::optional<Device> linked_device(const std::string& program) {
  std::ifstream file(find_program(program).value_or(program), std::ios::binary);
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (!std::equal(header.e_ident, header.e_ident + SELFMAG, ELFMAG)) return std::nullopt;
  const auto section = [&](std::uint64_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (unsigned index = 0; file && index < header.e_shnum; ++index) {
    const Elf64_Shdr dynamic = section(index);
    if (dynamic.sh_type != SHT_DYNAMIC) continue;
    const std::uint64_t names = section(dynamic.sh_link).sh_offset;
    for (std::uint64_t at = 0; file && at < dynamic.sh_size; at += sizeof(Elf64_Dyn)) {
      const auto entry = read_at<Elf64_Dyn>(file, dynamic.sh_offset + at);
      if (entry.d_tag != DT_NEEDED) continue;
      std::string name;
      std::getline(file.seekg(static_cast<std::streamoff>(names + entry.d_un.d_val)), name, '\0');
      for (const Device device : kDevices) {
        if (name.starts_with(library_file(device).filename().string())) return device;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Plan::Plan(const RunOptions& options) : pes(options.pes), command(options.command) {
  const detail::Settings settings = detail::read_settings();
  survivors_go_on = settings.return_on_error;

  if (settings.pretends_nodes()) {
    mpirun = split(settings.mpirun);
    if (mpirun.empty() || !find_program(mpirun.front())) {
      throw Error(settings.pes_per_node != 0 ? "ANYSHMEM_PES_PER_NODE" : "ROCSHMEM_BACKEND=ro",
                  " needs MPI, but there is no '", settings.mpirun,
                  "'; install Open MPI or MPICH, or set ANYSHMEM_MPIRUN");
    }
  }

  const std::optional<Device> linked = linked_device(command.front());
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
}

void export_place(int pe, int gpus) {
  if (gpus != 0) set_variable("ANYSHMEM_GPU", concat(pe % gpus));
  // rocSHMEM's examples pass this to hipSetDevice. Open MPI's own mpirun has set it already, and
  // may have been told of several machines.
  if (detail::detect_launch().kind != detail::Launcher::kOpenMpi) {
    set_variable("OMPI_COMM_WORLD_LOCAL_RANK", concat(pe));
  }
}

}  // namespace anyshmem::tools
