#include "transport/plugin_file.hpp"

#include <dlfcn.h>

#include "transport/plugin.hpp"

namespace anyshmem::detail {

std::filesystem::path plugin_path(std::string_view name) {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&load_entry), &self) == 0)
    throw Error("cannot find the library's own file");
  const auto beside = [&](std::filesystem::path library) {
    return library.replace_filename(plugin_file_name(name));
  };
  const std::filesystem::path nearest = beside(self.dli_fname);
  return exists(nearest) ? nearest : beside(std::filesystem::weakly_canonical(self.dli_fname));
}

void* load_entry(const std::filesystem::path& path, const char* network, const char* name) {
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  if (plugin != nullptr) {
    const auto* version = static_cast<const Version*>(dlsym(plugin, "anyshmem_plugin_version"));
    require_version(version != nullptr ? *version : Version{}, "the plug-in " + path.string());
    if (void* entry = dlsym(plugin, name)) return entry;
  }
  throw Error("cannot load the plug-in for ", network, ": ", dlerror());
}

}  // namespace anyshmem::detail
