#pragma once

#include <filesystem>
#include <string_view>

namespace anyshmem::detail {

/// Plug-ins lie beside the library, which a home's link may have led to.
std::filesystem::path plugin_path(std::string_view name);

/// Returns an entry point of a plug-in of this version. `network` names it in errors. The plug-in
/// is never closed, because its network's library may have work to do at exit.
void* load_entry(const std::filesystem::path& path, const char* network, const char* name);

}  // namespace anyshmem::detail
