#include "transport/ucx_loader.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "diag/failure.hpp"
#include "transport/plugin_file.hpp"

namespace anyshmem::detail {
namespace {

/// UCX installs handlers for these signals as it is loaded, and a stack for them. This gives the
/// program its own back.
class HandlersKept {
 public:
  HandlersKept() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) {
      check_system(::sigaction(kSignals[i], nullptr, &actions_[i]),
                   "cannot read a signal's handler");
    }
    check_system(::sigaltstack(nullptr, &stack_), "cannot read the stack for signals");
  }
  HandlersKept(const HandlersKept&) = delete;
  HandlersKept& operator=(const HandlersKept&) = delete;
  // These cannot fail with the values that the same calls have given.
  ~HandlersKept() {
    for (std::size_t i = 0; i < kSignals.size(); ++i)
      ::sigaction(kSignals[i], &actions_[i], nullptr);
    ::sigaltstack(&stack_, nullptr);
  }

 private:
  static constexpr std::array kSignals{SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};

  std::array<struct sigaction, kSignals.size()> actions_{};
  stack_t stack_{};
};

template <class Function>
Function* load_ucx_entry(const char* name) {
  const std::filesystem::path path = plugin_path("ucx");
  if (!exists(path)) {
    throw Error("this job needs the plug-in for UCX, but there is no ", path.string(),
                "; install UCX's development files and build anyshmem again");
  }
  const HandlersKept kept;
  return reinterpret_cast<Function*>(load_entry(path, "UCX", name));
}

struct ChosenAddress {
  std::optional<Address> address;
  const char* why = "";
};

ChosenAddress choose_address(const Bootstrap& bootstrap, const Node& node,
                             const Settings& settings) {
  if (std::ssize(node.local_pes()) == bootstrap.size()) {
    return {Address::of_interface("lo"), "the job is on one machine"};
  }
  const std::optional<Address> joined = bootstrap.own_address();
  try {
    if (!settings.interface.empty()) {
      return {Address::of_interface(settings.interface), "from ANYSHMEM_INTERFACE"};
    }
  } catch (const Error&) {
    if (!joined) throw;  // Else the setting may be meant for the maker of the unique id.
  }
  return {joined, "the way to the maker of the unique id"};
}

}  // namespace

bool has_ucx_plugin() { return exists(plugin_path("ucx")); }

bool ucx_finds_card() {
  std::error_code absent;
  if (std::filesystem::is_empty("/sys/class/infiniband", absent) || absent) return false;
  try {
    NetworkSurvey survey;
    load_ucx_entry<decltype(anyshmem_survey_network)>("anyshmem_survey_network")(survey);
    return !survey.cards.empty();
  } catch (const Error&) {
    return false;  // anyshmem-info tells the cause.
  }
}

std::unique_ptr<Network> open_ucx_network(Bootstrap& bootstrap, Node& node,
                                          const DeviceFacts& device, PluginRequest request) {
  const Settings& settings = request.settings;
  const std::vector<int>& neighbours = node.local_pes();
  const auto [address, why] = choose_address(bootstrap, node, settings);
  Placement& placement = request.placement;
  if (address) placement.interface = address->interface_name();
  placement.why_interface = why;
  if (device.is_gpu) placement.gpu = device.identity.data();
  placement.local_rank = int(std::ranges::find(neighbours, bootstrap.rank()) - neighbours.begin());
  if (!settings.host_heap) placement.heap = device.rdma;
  fill_random(placement.secret);
  request.has_job_failed = failure::has_failed;

  const auto open = load_ucx_entry<decltype(anyshmem_open_network)>("anyshmem_open_network");
  std::unique_ptr<Network> network(open(bootstrap, request));
  if (std::ssize(neighbours) != bootstrap.size()) {
    const double limit_s = settings.timeout_s > 0 ? settings.timeout_s : settings.init_timeout_s;
    node.watch_other_machines(bootstrap, address, Seconds(limit_s));
  }
  return network;
}

}  // namespace anyshmem::detail
