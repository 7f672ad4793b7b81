#include "info/paths.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "common/gpus.hpp"
#include "config/launch.hpp"

namespace anyshmem::tools {
namespace {

int join_job(Device device) {
  void* library = ::dlopen(library_file(device).c_str(), RTLD_NOW);
  void* print = library != nullptr ? ::dlsym(library, "anyshmem_detail_print_paths") : nullptr;
  if (print == nullptr) throw Error("cannot load the ", name_of(device), " device: ", ::dlerror());
  return reinterpret_cast<int (*)()>(print)();
}

/// Enough to show every GPU, and every PE that a setting names.
int usual_pes(Device device) {
  const detail::Settings settings = detail::read_settings();
  int pes = std::max(2, device == Device::kCpu ? 0 : int(list_gpus(device).found.size()));
  if (settings.p2p_groups) {
    for (const std::vector<int>& group : *settings.p2p_groups)
      pes = std::max(pes, group.back() + 1);
  }
  return pes;
}

}  // namespace

int show_paths(Device device, std::optional<int> pes) {
  if (!pes && detail::detect_launch().kind != detail::Launcher::kAlone) return join_job(device);
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  return run({self.parent_path() / "anyshmem-run", "--no-mps", "-n",
              concat(pes ? *pes : usual_pes(device)), self, "--paths",
              concat("--device=", name_of(device))});
}

}  // namespace anyshmem::tools
