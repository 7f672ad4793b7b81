#include "transport/mpi/session.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <mutex>

#include "transport/mpi/communicator.hpp"

namespace anyshmem::detail::mpi {
namespace {

constexpr int kPeerLostStatus = 70;

/// Trivially destructible, since a static object of the program may finalize us late in the exit.
struct {
  std::mutex mutex;
  int sessions = 0;
  pid_t starter = 0;  ///< The process in which we started MPI. A forked child is not that.
  bool exiting_cleanly = false;
} process;

void finalize_if_due() {
  if (process.exiting_cleanly && process.sessions == 0 && !is_finalized()) MPI_Finalize();
}

void at_exit(int status, void* /*unused*/) {
  if (status != 0 || getpid() != process.starter) return;
  const std::scoped_lock lock(process.mutex);
  process.exiting_cleanly = true;
  finalize_if_due();
}

/// MPI_Init waits for every process and cannot be interrupted, so its time limit ends this one.
void start(int rank, Seconds timeout) {
  std::promise<void> returned;
  const auto watchdog = std::async(std::launch::async, [=, done = returned.get_future()] {
    if (done.wait_for(timeout) == std::future_status::ready) return;
    std::fprintf(stderr,
                 "anyshmem: PE %d: init: not every process came to MPI_Init within %g s "
                 "(ANYSHMEM_INIT_TIMEOUT); MPI does not say which\n",
                 rank, timeout.count());
    std::_Exit(kPeerLostStatus);
  });
  int provided = 0;
  const int result = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  returned.set_value();
  watchdog.wait();
  check(result, "MPI_Init_thread");
  process.starter = getpid();
  if (on_exit(at_exit, nullptr) != 0) throw Error("cannot arrange to finalize MPI at exit");
}

}  // namespace

Session::Session(int rank, Seconds timeout) {
  const std::scoped_lock lock(process.mutex);
  if (is_finalized()) {
    throw Error("MPI is finalized and cannot start again; call MPI_Finalize after the last init");
  }
  int initialized = 0;
  check(MPI_Initialized(&initialized), "MPI_Initialized");
  if (initialized == 0) start(rank, timeout);
  ++process.sessions;
}

Session::~Session() {
  const std::scoped_lock lock(process.mutex);
  --process.sessions;
  finalize_if_due();
}

}  // namespace anyshmem::detail::mpi
