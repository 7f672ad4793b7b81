#include "observer.hpp"

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

namespace {

std::mutex mutex;
test::Sent sent;
std::atomic<int> live = 0;

int counted(int change, int result) {
  if (result == MPI_SUCCESS) live += change;
  return result;
}

template <class Test>
int count_completed(int count, MPI_Request* requests, Test test) {
  const auto vacant = [&] { return std::count(requests, requests + count, MPI_REQUEST_NULL); };
  const auto before = vacant();
  const int result = test();
  return counted(static_cast<int>(before - vacant()), result);
}

}  // namespace

test::Sent test::take_sent() {
  const std::scoped_lock lock(mutex);
  return std::exchange(sent, {});
}

int test::live_mpi_objects() { return live; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
int MPI_Isend(const void* from, int count, MPI_Datatype type, int pe, int tag, MPI_Comm comm,
              MPI_Request* request) {
  const std::scoped_lock lock(mutex);
  ++sent.messages;
  sent.bytes += count;
  sent.peers.insert(pe);
  return counted(1, PMPI_Isend(from, count, type, pe, tag, comm, request));
}

int MPI_Irecv(void* to, int count, MPI_Datatype type, int pe, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return counted(1, PMPI_Irecv(to, count, type, pe, tag, comm, request));
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  return counted(1, PMPI_Ibarrier(comm, request));
}

int MPI_Testsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  return count_completed(count, requests,
                         [&] { return PMPI_Testsome(count, requests, done, indices, statuses); });
}

int MPI_Testall(int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
  return count_completed(count, requests,
                         [&] { return PMPI_Testall(count, requests, done, statuses); });
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* copy, MPI_Request* request) {
  return counted(1, PMPI_Comm_idup(comm, copy, request));
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* part) {
  return counted(1, PMPI_Comm_split(comm, color, key, part));
}

int MPI_Comm_free(MPI_Comm* comm) { return counted(-1, PMPI_Comm_free(comm)); }

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* window) {
  return counted(1, PMPI_Win_create_dynamic(info, comm, window));
}

int MPI_Win_free(MPI_Win* window) { return counted(-1, PMPI_Win_free(window)); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
