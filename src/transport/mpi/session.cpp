#include "transport/mpi/session.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <mutex>

#include "transport/mpi/communicator.hpp"
#include "util/exit_status.hpp"
#include "util/output.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail::mpi {
namespace {

/// Trivially destructible, since a static object of the program may finalize us late in the exit.
struct {
  std::mutex mutex;
  int sessions = 0;
  pid_t starter = 0;  ///< The process in which we started MPI. A forked child is not that.
  bool exiting_cleanly = false;
  int rank = 0;  ///< What the launcher calls this process.
  Seconds stall_report{};
  bool has_finalize_hook = false;
  std::atomic<const Network::Stop*> stop{nullptr};
} process;

/// For a call that waits for every process and cannot be interrupted. If it lasts beyond `limit`,
/// and that is not 0, another thread runs `alarm`.
template <class Call, class Alarm>
int watched(Seconds limit, Call call, Alarm alarm) {
  if (limit == Seconds::zero()) return call();
  std::promise<void> returned;
  const LibraryThread watchdog("anyshmem-watch", [=, done = returned.get_future().share()] {
    if (done.wait_for(limit) != std::future_status::ready) alarm();
  });
  // Also if the call throws, which breaks the promise.
  std::promise<void> ends_first = std::move(returned);
  const int result = call();
  ends_first.set_value();
  return result;
}

/// It has no time limit, since another process may still have work of its own to do.
void finalize_if_due() try {
  if (!process.exiting_cleanly || process.sessions != 0 || is_finalized()) return;
  const int result = watched(process.stall_report, MPI_Finalize, [] {
    std::fprintf(stderr,
                 "anyshmem: PE %d: exit: still waiting after %g s in MPI_Finalize, for the other "
                 "processes to exit too\n",
                 process.rank, process.stall_report.count());
  });
  if (result != MPI_SUCCESS) throw Error("MPI_Finalize failed with code ", result);
} catch (const Error& error) {
  std::fprintf(stderr, "anyshmem: PE %d: exit: %s\n", process.rank, error.what());
  flush_c_streams();
  std::_Exit(kOwnFailure);
}

/// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the latest first. So a program
/// may still end its job from one that it sets after init.
void add_finalize_hook() {
  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
    if (const auto* stop = process.stop.exchange(nullptr)) {
      (*stop)(
          "MPI_Finalize: MPI is finalized while the job's proxy still needs it; "
          "call MPI_Finalize after this library's finalize");
    }
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr),
        "MPI_Comm_create_keyval");
  check(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
  check(MPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");
  process.has_finalize_hook = true;
}

void at_exit(int status, void* /*unused*/) {
  if ((status & 0xff) != 0 || getpid() != process.starter) return;
  const std::scoped_lock lock(process.mutex);
  process.exiting_cleanly = true;
  finalize_if_due();
}

void start(const PluginRequest& request) {
  process.rank = request.launch.rank;
  process.stall_report = request.stall.after;
  const auto init = [] {
    int provided = 0;
    return MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  };
  const auto give_up = [&] {
    std::fprintf(stderr,
                 "anyshmem: PE %d: init: not every process came to MPI_Init within %g s "
                 "(ANYSHMEM_INIT_TIMEOUT); MPI does not say which\n",
                 process.rank, request.timeout().count());
    std::_Exit(kPeerFailure);
  };
  const auto report = [&] {
    request.stall.waiting_for(
        "every process to come to MPI_Init; MPI does not say which is missing");
  };
  const auto reporting_init = [&] { return watched(request.stall.after, init, report); };
  const ForeignThreadSetup thread_setup;
  check(watched(request.timeout(), reporting_init, give_up), "MPI_Init_thread");
  process.starter = getpid();
  if (on_exit(at_exit, nullptr) != 0) throw Error("cannot arrange to finalize MPI at exit");
}

}  // namespace

Session::Session(const PluginRequest& request) {
  const std::scoped_lock lock(process.mutex);
  if (is_finalized()) {
    throw Error("MPI is finalized and cannot start again; call MPI_Finalize after the last init");
  }
  int initialized = 0;
  check(MPI_Initialized(&initialized), "MPI_Initialized");
  if (initialized == 0) start(request);
  if (!process.has_finalize_hook) add_finalize_hook();
  ++process.sessions;
}

MPI_Comm communicator_of(const std::vector<int>& ranks, const PluginRequest& request) {
  constexpr int kTag = 32766;  // It keeps this call apart from the program's own of the same kind.
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group members = MPI_GROUP_NULL;
  check(MPI_Comm_group(MPI_COMM_WORLD, &world), "MPI_Comm_group");
  check(MPI_Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &members),
        "MPI_Group_incl");
  check(MPI_Group_free(&world), "MPI_Group_free");
  MPI_Comm comm = MPI_COMM_NULL;
  const auto create = [&] { return MPI_Comm_create_group(MPI_COMM_WORLD, members, kTag, &comm); };
  const auto give_up = [&] {
    std::fprintf(stderr,
                 "anyshmem: PE %d: init: the job's PEs did not meet in MPI within %g s "
                 "(ANYSHMEM_INIT_TIMEOUT); one launcher must start them all\n",
                 request.launch.rank, request.timeout().count());
    std::_Exit(kPeerFailure);
  };
  check(watched(request.timeout(), create, give_up), "MPI_Comm_create_group");
  check(MPI_Group_free(&members), "MPI_Group_free");
  return comm;
}

void before_finalize(const Network::Stop* stop) { process.stop = stop; }

Session::~Session() {
  const std::scoped_lock lock(process.mutex);
  --process.sessions;
  finalize_if_due();
}

}  // namespace anyshmem::detail::mpi
