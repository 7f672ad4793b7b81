// The boundary between the library and a plug-in. A change must raise kAbiNumber.
#pragma once

#include "backend/rdma_facts.hpp"
#include "bootstrap/wire.hpp"
#include "config/settings.hpp"
#include "transport/network.hpp"
#include "util/version.hpp"

namespace anyshmem::detail {

/// The name has the soname's version, so that releases in one prefix each find their own plug-ins.
inline std::string plugin_file_name(std::string_view name) {
  return concat("libanyshmem_", name, ".so.", kVersion.major_number, '.', kVersion.minor_number);
}

/// Where a PE lies, for a network that opens devices of its own.
struct Placement {
  std::string interface;  ///< The one to use for TCP. Empty if none is known.
  std::string why_interface;
  std::string gpu;  ///< Its PCI address. Empty on the cpu device.
  int local_rank = 0;
  RdmaFacts heap;
  Secret secret{};  ///< Freshly drawn. That of PE 0 becomes the job's.
};

/// What a plug-in finds on this machine, without a job.
struct NetworkSurvey {
  struct Card {
    std::string name;
    bool takes_cuda_memory = false;
    bool takes_rocm_memory = false;
  };

  std::string version;
  std::vector<Card> cards;  ///< The active RDMA ports that it may use.
};

struct PluginRequest {
  const void* comm = nullptr;  ///< For a bootstrap: what the program has passed to init.
  const Settings& settings;
  StallReport stall;
  Launch launch;
  Placement placement{};
  /// Optional. Whether the job has failed already, so that a lost peer is no news.
  bool (*has_job_failed)() = nullptr;
  /// Optional. Whether the job goes on without a PE whose connection has failed in that way. The PE
  /// is Channel::kAnyPe if the network cannot name it.
  bool (*outlives)(int pe, const std::string& detail) = nullptr;

  [[nodiscard]] Seconds timeout() const { return Seconds(settings.init_timeout_s); }
};

// A plug-in exports only these. The functions throw Error, and those that open something are
// collective and return an owning pointer. The version's name and type never change. A bootstrap
// and a survey are optional.
extern "C" {
[[gnu::visibility("default")]] extern const Version anyshmem_plugin_version;
[[gnu::visibility("default")]] Bootstrap* anyshmem_open_bootstrap(const PluginRequest& request);
[[gnu::visibility("default")]] Network* anyshmem_open_network(Bootstrap& bootstrap,
                                                              const PluginRequest& request);
[[gnu::visibility("default")]] void anyshmem_survey_network(NetworkSurvey& survey);
}

}  // namespace anyshmem::detail
