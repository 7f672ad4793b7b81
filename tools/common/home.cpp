#include "common/home.hpp"

#include <fstream>
#include <set>

namespace anyshmem::tools {

std::filesystem::path home_folder(const std::string& name, Device device) {
  const std::filesystem::path homes = library_folder() / "anyshmem";
  std::set<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(homes, absent)) {
    const std::string folder = entry.path().filename();
    names.insert(folder.substr(0, folder.rfind('-')));
  }
  if (!names.contains(name)) {
    throw Error("unknown home '", name, "'; ", homes.string(),
                " has: ", names.empty() ? "none" : quote(Words(names.begin(), names.end())));
  }
  std::filesystem::path folder = homes / concat(name, '-', name_of(device));
  if (!exists(folder)) {
    throw Error("the ", name_of(device), " device was not built: there is no ", folder.string());
  }
  return folder;
}

Device default_device_of_home(const std::string& name) {
  return name == "openshmem" ? default_host_device() : default_device();
}

HomeFlags::HomeFlags(const std::string& name, Device device, bool with_mpi) {
  if (name.empty()) return;
  const std::filesystem::path folder = home_folder(name, device);
  to_compile = {"-I" + (folder / "include").string()};
  to_link = {"-L" + (folder / "lib").string()};

  std::ifstream record(folder / "share/mpi-flags");
  std::string header;
  std::string flags;
  std::string libraries;
  std::getline(std::getline(std::getline(record, header), flags), libraries);
  // An install may have come from a machine with another MPI.
  if (!with_mpi || !std::filesystem::exists(header)) return;
  to_compile += split(flags);
  to_link += split(libraries);
}

}  // namespace anyshmem::tools
