// The MPI plug-in's bootstrap, network and entry points.
#include <algorithm>
#include <numeric>
#include <vector>

#include "transport/mpi/communicator.hpp"
#include "transport/mpi/session.hpp"

namespace anyshmem::detail::mpi {
namespace {

const char* level_name(int level) {
  if (level == MPI_THREAD_SINGLE) return "MPI_THREAD_SINGLE";
  return level == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SERIALIZED";
}

/// An MPI that cannot reach the launcher starts all the same, with a world of one.
void require_launchers_world(const Launch& launch, int size) {
  if (size != 1 || launch.size == 1) return;
  throw Error("the launcher started ", launch.size_is_known ? "" : "at least ", launch.size,
              " processes, but MPI sees only this one; use the mpirun of the program's MPI, or ",
              "under srun choose --mpi= and ANYSHMEM_MPI to match");
}

/// Checks what this process can check alone, before it waits for any other. Unless `n_pes` is 0,
/// the job has that size and has started without MPI.
MPI_Comm parent_of(const PluginRequest& request, int n_pes) {
  MPI_Comm comm = MPI_COMM_NULL;
  if (request.comm != nullptr) comm = *static_cast<const MPI_Comm*>(request.comm);
  int size = 0;
  check(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
  if (n_pes == 0 && comm != MPI_COMM_SELF) require_launchers_world(request.launch, size);
  if (comm != MPI_COMM_NULL) {
    int inter = 0;
    check(MPI_Comm_test_inter(comm, &inter), "MPI_Comm_test_inter");
    if (inter != 0) throw Error("the communicator is an intercommunicator; merge it first");
    return comm;
  }
  if (n_pes == 1) return MPI_COMM_SELF;
  if (n_pes != 0 && size != n_pes) {
    throw Error("this job of ", n_pes, " PEs needs the proxy, but MPI's world has ", size,
                " processes; pass init a communicator of just the job's");
  }
  return MPI_COMM_WORLD;
}

/// The Session is the first base, so MPI runs for as long as the communicator exists.
class MpiBootstrap final : Session, public Communicator {
 public:
  MpiBootstrap(const PluginRequest& request, int n_pes)
      : Session(request),
        Communicator(parent_of(request, n_pes), request.timeout(), request.stall) {}
};

class MpiNetwork final : public Network {
 public:
  /// With another kind of bootstrap, it uses MPI's world, numbered as the job is.
  MpiNetwork(Bootstrap& bootstrap, const PluginRequest& request)
      : comm_(dynamic_cast<MpiBootstrap*>(&bootstrap)),
        uses_window_(request.settings.transport == TransportKind::kMpiRma) {
    if (comm_ != nullptr) return;
    comm_ = &world_.emplace(request, bootstrap.size());
    comm_->renumber(bootstrap.rank());
    std::vector<int> expected(comm_->size());
    std::iota(expected.begin(), expected.end(), 0);
    if (comm_->allgather(bootstrap.rank()) != expected) {
      throw Error("the processes of MPI's world are not the PEs of one job; pass init a ",
                  "communicator of just the job's");
    }
  }

  std::unique_ptr<Channel> open_channel() override {
    require_threads();
    return make_channel(*comm_);
  }

  std::unique_ptr<RemoteMemory> open_remote_memory() override {
    if (!uses_window_) return nullptr;
    require_threads();
    return make_remote_memory(*comm_);
  }

  void before_shutdown(const Stop& stop) override {
    before_finalize(nullptr);
    stop_ = stop;
    if (stop_) before_finalize(&stop_);
  }

  void abort(int status) override { comm_->abort(status); }

 private:
  void require_threads() {
    int mine = 0;
    check(MPI_Query_thread(&mine), "MPI_Query_thread");
    const std::vector<int> levels = comm_->allgather(mine);
    const auto lowest = std::ranges::min_element(levels);
    if (*lowest >= MPI_THREAD_MULTIPLE) return;
    throw Error("this job needs the proxy thread, but PE ", lowest - levels.begin(),
                " runs MPI at ", level_name(*lowest),
                "; start MPI with MPI_Init_thread(MPI_THREAD_MULTIPLE), or ",
                "leave starting it to this library");
  }

  std::optional<MpiBootstrap> world_;
  Communicator* comm_;
  bool uses_window_;
  Stop stop_;
};

}  // namespace
}  // namespace anyshmem::detail::mpi

namespace anyshmem::detail {

const Version anyshmem_plugin_version = kVersion;

Bootstrap* anyshmem_open_bootstrap(const PluginRequest& request) {
  return new mpi::MpiBootstrap(request, 0);
}

Network* anyshmem_open_network(Bootstrap& bootstrap, const PluginRequest& request) {
  return new mpi::MpiNetwork(bootstrap, request);
}

}  // namespace anyshmem::detail
