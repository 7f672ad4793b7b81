#pragma once

#include <anyshmem/abi/entry_points.hpp>

#include "backend/platform.hpp"
#include "bootstrap/node.hpp"
#include "config/settings.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail {

/// Chooses a job's bootstrap and network, loads the plug-ins that they need, and owns both.
class Connections {
 public:
  /// Collective. Opens the bootstrap, after `before_plugin` if that comes from a plug-in.
  Connections(const host::InitOptions& options, const Settings& settings, Launch launch,
              StallReport stall, const std::function<void()>& before_plugin);

  /// Whether init was given neither an id nor a communicator, and so takes the launcher's job.
  static bool names_no_job(const host::InitOptions& options);

  /// Collective. PluginRequest explains `outlives`.
  void open_network(Node& node, const DeviceFacts& device,
                    bool (*outlives)(int pe, const std::string& detail));
  /// Lines that say which plug-in's network was chosen, and why. Empty if none was.
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] Bootstrap& bootstrap() const { return *bootstrap_; }
  [[nodiscard]] Network* network() const { return network_.get(); }
  [[nodiscard]] bool has_plugin_bootstrap() const { return has_plugin_bootstrap_; }
  [[nodiscard]] bool has_plugin() const { return has_plugin_bootstrap_ || has_plugin_network_; }
  /// MPI cannot go on without one of its processes, nor be finalized.
  [[nodiscard]] bool has_mpi_network() const { return has_mpi_network_; }
  [[nodiscard]] bool uses_mpi() const { return has_plugin_bootstrap_ || has_mpi_network_; }

  /// Throws if the program has started a parallel runtime that its launcher cannot serve.
  void check_launcher() const;
  /// For a job that has lost a PE: keeps the end of this process from waiting for that PE.
  void abandon();

  /// Settles how a global exit ends the job. It is called once the network, if any, is open.
  void plan_exit(const Node& node);
  /// The last step of a global exit, on the PE that asks for it and on the others of its machine.
  /// Either may be empty.
  [[nodiscard]] std::function<void()> exit_step(int status) const;
  static std::function<void()> peer_exit_step(int status);

 private:
  const Settings& settings_;
  Launch launch_;
  StallReport stall_;
  bool is_launchers_job_;
  bool has_plugin_bootstrap_ = false;
  bool has_plugin_network_ = false;
  bool has_mpi_network_ = false;
  const char* why_network_ = "";
  bool is_on_one_machine_ = true;
  std::unique_ptr<Bootstrap> bootstrap_;
  std::unique_ptr<Network> network_;
};

}  // namespace anyshmem::detail
