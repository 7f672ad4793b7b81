// The boundary between the library and a plug-in. A change must raise kAbiNumber.
#pragma once

#include "config/settings.hpp"
#include "transport/network.hpp"
#include "util/version.hpp"

namespace anyshmem::detail {

/// The name has the soname's version, so that releases in one prefix each find their own plug-ins.
inline std::string plugin_file_name(std::string_view name) {
  return concat("libanyshmem_", name, ".so.", kVersion.major_number, '.', kVersion.minor_number);
}

struct PluginRequest {
  const void* comm = nullptr;  ///< For a bootstrap: what the program has passed to init.
  const Settings& settings;
  StallReport stall;
  Launch launch;

  [[nodiscard]] Seconds timeout() const { return Seconds(settings.init_timeout_s); }
};

// A plug-in exports only these. The functions are collective, and return an owning pointer or throw
// Error. The version's name and type never change. A bootstrap is optional.
extern "C" {
[[gnu::visibility("default")]] extern const Version anyshmem_plugin_version;
[[gnu::visibility("default")]] Bootstrap* anyshmem_open_bootstrap(const PluginRequest& request);
[[gnu::visibility("default")]] Network* anyshmem_open_network(Bootstrap& bootstrap,
                                                              const PluginRequest& request);
}

}  // namespace anyshmem::detail
