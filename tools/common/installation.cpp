#include "common/installation.hpp"

#include "common/build_config.hpp"

namespace anyshmem::tools {
namespace {

namespace fs = std::filesystem;

/// An install may put the folder anywhere; a build tree has it under its plain name.
fs::path beside_bin(const char* installed, const char* plain) {
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  return fs::weakly_canonical(fs::exists(bin / installed) ? bin / installed : bin / ".." / plain);
}

std::optional<std::string> first_program(const Words& candidates) {
  for (const std::string& candidate : candidates) {
    if (auto found = find_program(candidate)) return found;
  }
  return std::nullopt;
}

}  // namespace

const char* name_of(Device device) {
  return std::array{"cpu", "cuda", "hip"}[static_cast<std::size_t>(device)];
}

Device parse_device(const std::string& name) {
  for (const Device device : kDevices) {
    if (name == name_of(device)) return device;
  }
  throw Error("unknown device '", name, "'; the devices are cpu, cuda and hip");
}

bool hardware_present(Device device) {
  switch (device) {
    case Device::kCuda: return fs::exists("/dev/nvidiactl");
    case Device::kHip: return fs::exists("/dev/kfd");
    default: return true;
  }
}

fs::path library_folder() { return beside_bin(build::kBinToLib, "lib"); }

fs::path library_file(Device device) {
  return library_folder() / concat("libanyshmem_", name_of(device), ".so");
}

bool is_installed(Device device) { return fs::exists(library_file(device)); }

Device default_device() {
  for (const Device device : {Device::kCuda, Device::kHip}) {
    if (is_installed(device) && hardware_present(device)) return device;
  }
  for (const Device device : kDevices) {
    if (is_installed(device)) return device;
  }
  return Device::kCpu;
}

Device default_host_device() {
  return is_installed(Device::kCpu) ? Device::kCpu : default_device();
}

std::optional<std::string> find_compiler(Device device) {
  switch (device) {
    case Device::kCuda: return first_program({build::kNvcc, "nvcc", "/usr/local/cuda/bin/nvcc"});
    case Device::kHip: return first_program({build::kHipcc, "hipcc", "/opt/rocm/bin/hipcc"});
    default: return first_program({build::kCxxCompiler, "c++", "g++", "clang++"});
  }
}

std::string find_c_compiler() {
  return first_program({build::kCCompiler, "cc", "gcc", "clang"}).value_or("cc");
}

std::optional<std::string> find_mps_control() {
  return first_program(
      {"nvidia-cuda-mps-control", "/usr/local/nvidia/bin/nvidia-cuda-mps-control"});
}

Words include_flags(Device device) {
  const fs::path headers = beside_bin(build::kBinToInclude, "include");
  Words flags = {"-I" + headers.string()};
  // An install has hip/ among its headers; the source tree keeps it apart.
  if (const fs::path compat = headers / "compat"; !fs::exists(headers / "hip")) {
    flags.push_back((device == Device::kHip ? "-idirafter" : "-I") + compat.string());
  }
  return flags;
}

Words link_flags(Device device) {
  if (!is_installed(device)) {
    throw Error("the ", name_of(device), " device was not built: there is no ",
                library_file(device).string());
  }
  const std::string folder = library_folder();
  return {"-L" + folder, concat("-lanyshmem_", name_of(device)), "-Wl,-rpath," + folder};
}

}  // namespace anyshmem::tools
