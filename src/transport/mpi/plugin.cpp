// The MPI plug-in's bootstrap, network and entry points.
#include <algorithm>
#include <set>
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

/// Checks what this process can check alone, before it waits for any other.
MPI_Comm parent_of(const PluginRequest& request) {
  MPI_Comm comm = MPI_COMM_NULL;
  if (request.comm != nullptr) comm = *static_cast<const MPI_Comm*>(request.comm);
  int size = 0;
  check(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
  if (comm != MPI_COMM_SELF) require_launchers_world(request.launch, size);
  if (comm == MPI_COMM_NULL) return MPI_COMM_WORLD;
  int inter = 0;
  check(MPI_Comm_test_inter(comm, &inter), "MPI_Comm_test_inter");
  if (inter != 0) throw Error("the communicator is an intercommunicator; merge it first");
  return comm;
}

/// Collective. The ranks in MPI's world of the PEs of a job that has started without MPI.
std::vector<int> world_ranks_of(Bootstrap& job) {
  struct Place {
    int rank, size;
  } mine{};
  check(MPI_Comm_rank(MPI_COMM_WORLD, &mine.rank), "MPI_Comm_rank");
  check(MPI_Comm_size(MPI_COMM_WORLD, &mine.size), "MPI_Comm_size");
  std::vector<int> ranks;
  std::set<int> taken;
  for (const Place& place : job.allgather(mine)) {
    if (place.size != mine.size || !taken.insert(place.rank).second) {
      throw Error("this job needs the proxy, but its PEs are not in one MPI world; start them all ",
                  "with one mpirun or srun, of the program's MPI");
    }
    ranks.push_back(place.rank);
  }
  return ranks;
}

/// The Session is the first base, so MPI runs for as long as the communicator exists.
class MpiBootstrap final : Session, public Communicator {
 public:
  explicit MpiBootstrap(const PluginRequest& request)
      : Session(request), Communicator(parent_of(request), request.timeout(), request.stall) {}

  /// Of the PEs of `job`, which may be any part of MPI's world.
  MpiBootstrap(const PluginRequest& request, Bootstrap& job)
      : Session(request),
        Communicator(Owned{communicator_of(world_ranks_of(job), request)}, request.timeout(),
                     request.stall) {}
};

class MpiNetwork final : public Network {
 public:
  MpiNetwork(Bootstrap& bootstrap, const PluginRequest& request)
      : comm_(dynamic_cast<MpiBootstrap*>(&bootstrap)),
        uses_window_(request.settings.transport == TransportKind::kMpiRma) {
    if (comm_ == nullptr) comm_ = &own_.emplace(request, bootstrap);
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

  std::optional<MpiBootstrap> own_;  ///< If the job has another kind of bootstrap.
  Communicator* comm_;
  bool uses_window_;
  Stop stop_;
};

}  // namespace
}  // namespace anyshmem::detail::mpi

namespace anyshmem::detail {

const Version anyshmem_plugin_version = kVersion;

Bootstrap* anyshmem_open_bootstrap(const PluginRequest& request) {
  return new mpi::MpiBootstrap(request);
}

Network* anyshmem_open_network(Bootstrap& bootstrap, const PluginRequest& request) {
  return new mpi::MpiNetwork(bootstrap, request);
}

}  // namespace anyshmem::detail
