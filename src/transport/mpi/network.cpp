// The plug-in's entry point.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "transport/mpi/endpoints.hpp"
#include "transport/mpi/session.hpp"
#include "transport/plugin.hpp"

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
  if (request.n_pes == 0 && comm != MPI_COMM_SELF) require_launchers_world(request.launch, size);
  if (comm != MPI_COMM_NULL) {
    int inter = 0;
    check(MPI_Comm_test_inter(comm, &inter), "MPI_Comm_test_inter");
    if (inter != 0) throw Error("the communicator is an intercommunicator; merge it first");
    return comm;
  }
  if (request.n_pes == 1) return MPI_COMM_SELF;
  if (request.n_pes != 0 && size != request.n_pes) {
    throw Error("this job of ", request.n_pes, " PEs needs the proxy, but MPI's world has ", size,
                " processes; pass init a communicator of just the job's");
  }
  return MPI_COMM_WORLD;
}

class MpiNetwork final : public Network {
 public:
  explicit MpiNetwork(const PluginRequest& request)
      : session_(request), comm_(parent_of(request), request.timeout, request.stall) {
    if (request.n_pes == 0) return;
    comm_.renumber(request.my_pe);
    std::vector<int> expected(comm_.size());
    std::iota(expected.begin(), expected.end(), 0);
    if (comm_.allgather(request.my_pe) != expected) {
      throw Error("the processes of MPI's world are not the PEs of one job; pass init a ",
                  "communicator of just the job's");
    }
  }

  Bootstrap& bootstrap() override { return comm_; }

  std::unique_ptr<Channel> open_channel() override {
    require_threads();
    return make_channel(comm_);
  }

  std::unique_ptr<RemoteMemory> open_remote_memory() override {
    require_threads();
    return make_remote_memory(comm_);
  }

  void before_shutdown(const std::function<void()>& stop) override {
    session_.before_finalize(stop);
  }

  void abort(int status) override {
    if (!is_finalized()) MPI_Abort(comm_.get(), status);
    std::_Exit(status);
  }

 private:
  void require_threads() {
    int mine = 0;
    check(MPI_Query_thread(&mine), "MPI_Query_thread");
    const std::vector<int> levels = comm_.allgather(mine);
    const auto lowest = std::ranges::min_element(levels);
    if (*lowest >= MPI_THREAD_MULTIPLE) return;
    throw Error("this job needs the proxy thread, but PE ", lowest - levels.begin(),
                " runs MPI at ", level_name(*lowest),
                "; start MPI with MPI_Init_thread(MPI_THREAD_MULTIPLE), or ",
                "leave starting it to this library");
  }

  Session session_;
  Communicator comm_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Network* anyshmem_open_mpi(const PluginRequest& request) {
  return new MpiNetwork(request);
}

}  // namespace anyshmem::detail::mpi
