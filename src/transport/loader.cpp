#include "transport/loader.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "transport/mpi_loader.hpp"
#include "transport/plugin.hpp"
#include "transport/ucx_loader.hpp"

namespace anyshmem::detail {
namespace {

/// Whether MPI is about to end this process on behalf of a peer's global exit.
std::atomic<bool> ends_by_mpi{false};
/// Whether the job is all that MPICH's mpirun has started, on one machine. That launcher would take
/// an abort with status 0 for a crash, so each PE then ends by itself.
std::atomic<bool> is_all_of_mpich{false};

bool has_separate_mpi_worlds(const Launch& launch) {
  return launch.kind == Launcher::kAnyshmemRun && launch.size != 1;
}

struct NetworkChoice {
  bool is_ucx;
  const char* why;
};

/// Collective. Where the choice is open, a job that MPI can serve keeps it unless UCX has cards.
NetworkChoice choose_network(Bootstrap& bootstrap, const Settings& settings, const Launch& launch) {
  constexpr const char* kAskedFor = "ANYSHMEM_TRANSPORT asks for it";
  if (settings.transport == TransportKind::kUcx) return {true, kAskedFor};
  struct Means {
    bool asks_for_mpi, has_mpi_world, has_mpi_plugin, has_ucx_plugin, has_card;
  };
  const bool is_open = settings.transport == TransportKind::kAuto;
  const std::vector<Means> means = bootstrap.allgather(
      Means{!is_open, bootstrap.size() == 1 || mpi_is_running() || launch.has_mpi(),
            has_mpi_plugin(launch, settings), has_ucx_plugin(), is_open && ucx_finds_card()});
  const auto all = [&](bool Means::*has) { return std::ranges::all_of(means, has); };
  const bool asks_for_mpi = std::ranges::any_of(means, &Means::asks_for_mpi);
  if (!asks_for_mpi && all(&Means::has_ucx_plugin)) {
    if (all(&Means::has_card)) return {true, "every PE has an RDMA card"};
    if (!all(&Means::has_mpi_world)) return {true, "no MPI launcher started the job"};
    if (!all(&Means::has_mpi_plugin)) return {true, "there is no plug-in for this MPI"};
  }
  if (!all(&Means::has_mpi_world)) {
    throw Error("this job needs the proxy, which needs MPI, but no MPI launcher started it; ",
                "start its ", bootstrap.size(), " processes with mpirun or srun, ",
                asks_for_mpi ? "unset ANYSHMEM_TRANSPORT" : "build anyshmem with UCX",
                ", or keep it on one node without ROCSHMEM_BACKEND=ro and ANYSHMEM_PES_PER_NODE");
  }
  if (asks_for_mpi) return {false, kAskedFor};
  return {false, all(&Means::has_ucx_plugin) ? "UCX does not find an RDMA card for every PE"
                                             : "there is no plug-in for UCX"};
}

}  // namespace

Connections::Connections(const host::InitOptions& options, const Settings& settings, Launch launch,
                         StallReport stall, const std::function<void()>& before_plugin)
    : settings_(settings),
      launch_(std::move(launch)),
      stall_(std::move(stall)),
      is_launchers_job_(names_no_job(options)) {
  const Seconds timeout(settings.init_timeout_s);
  check_launcher();
  if (options.id != nullptr) {
    bootstrap_ =
        bootstrap_by_id(job_id_at(options.id), options.rank, options.size, timeout, stall_);
  } else if (is_launchers_job_ && !bootstraps_by_mpi(launch_, settings) &&
             !starts_mpi_alone(options, launch_)) {
    bootstrap_ = bootstrap_by_launcher(launch_, timeout, stall_);
  } else if (has_separate_mpi_worlds(launch_)) {
    throw Error("a program that passes a communicator must be started by mpirun or srun, not by ",
                "anyshmem-run");
  } else {
    before_plugin();
    const PluginRequest request{options.mpi_comm, settings, stall_, launch_};
    void* entry = load_mpi_entry("anyshmem_open_bootstrap", request);
    bootstrap_.reset(reinterpret_cast<decltype(&anyshmem_open_bootstrap)>(entry)(request));
    has_plugin_bootstrap_ = true;
  }
}

bool Connections::names_no_job(const host::InitOptions& options) {
  return options.id == nullptr && options.mpi_comm == nullptr;
}

// A plug-in serves a job of several machines, and one that pretends to be.
void Connections::open_network(Node& node, const DeviceFacts& device,
                               bool (*outlives)(int pe, const std::string& detail)) {
  if (std::ssize(node.local_pes()) == bootstrap_->size() && !settings_.pretends_nodes()) {
    network_ = open_shared_memory_network(*bootstrap_, node);
    return;
  }
  PluginRequest request{nullptr, settings_, stall_, launch_};
  request.outlives = outlives;
  const NetworkChoice choice = choose_network(*bootstrap_, settings_, launch_);
  why_network_ = choice.why;
  has_plugin_network_ = true;
  if (choice.is_ucx) {
    network_ = open_ucx_network(*bootstrap_, node, device, request);
    return;
  }
  void* entry = load_mpi_entry("anyshmem_open_network", request);
  network_.reset(reinterpret_cast<decltype(&anyshmem_open_network)>(entry)(*bootstrap_, request));
  has_mpi_network_ = true;
  if (settings_.transport == TransportKind::kMpiRma && device.is_gpu &&
      !network_->reaches_gpu_memory()) {
    throw Error("ANYSHMEM_TRANSPORT=mpi-rma does not reach a GPU's memory; use ",
                "ANYSHMEM_TRANSPORT=mpi, which needs no GPU-aware MPI");
  }
}

std::string Connections::describe() const {
  if (!has_plugin_network_) return {};
  return concat("  The proxies use ", has_mpi_network_ ? "MPI" : "UCX", ", since ", why_network_,
                ".\n", network_->describe());
}

void Connections::check_launcher() const {
  if (is_launchers_job_ && has_separate_mpi_worlds(launch_) && mpi_was_started()) {
    throw Error("the program has started MPI, but under anyshmem-run each of the ", launch_.size,
                " PEs has an MPI world of its own; start the job with mpirun or srun");
  }
}

// MPI is not finalized at exit while an object of its plug-in lives.
void Connections::abandon() {
  if (has_mpi_network_) static_cast<void>(network_.release());
  if (has_plugin_bootstrap_) static_cast<void>(bootstrap_.release());
}

void Connections::plan_exit(const Node& node) {
  is_on_one_machine_ = std::ssize(node.local_pes()) == bootstrap_->size();
  ends_by_mpi = uses_mpi();
  is_all_of_mpich = uses_mpi() && launch_.kind == Launcher::kMpich && is_on_one_machine_ &&
                    bootstrap_->size() == launch_.size;
}

std::function<void()> Connections::exit_step(int status) const {
  if (status == 0 && is_all_of_mpich) return take_leave_of_pmi;
  if (!uses_mpi() || bootstrap_->size() == 1) return {};
  return [this, status] {
    std::this_thread::sleep_for(std::chrono::milliseconds(250));  // For the node's PEs to flush.
    // MPICH's mpirun needs no abort to end the other processes of one machine.
    if (status == 0 && launch_.kind == Launcher::kMpich && is_on_one_machine_) return;
    bootstrap_->abort(status);
    if (network_ != nullptr) network_->abort(status);
  };
}

std::function<void()> Connections::peer_exit_step(int status) {
  if (!ends_by_mpi) return {};
  if (status == 0 && is_all_of_mpich) return take_leave_of_pmi;
  // Leaving first would make mpirun report an error in place of the status.
  return [] { std::this_thread::sleep_for(std::chrono::seconds(5)); };
}

}  // namespace anyshmem::detail
