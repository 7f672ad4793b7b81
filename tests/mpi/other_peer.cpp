// Begins init as a PE of release 0.1 does, or with the argument "new" as one of release 7.3.1. It
// then waits for the launcher to end it. The bytes are spelled out, since they must never change.
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string_view>

#include "bootstrap/bootstrap.hpp"

namespace {

using namespace anyshmem::detail;
using Record = std::array<std::uint8_t, 56>;

void check(int result) {
  if (result != MPI_SUCCESS) throw Error("an MPI call has failed with code ", result);
}

void gather_by_mpi(const Record& mine, int size) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  std::vector<Record> all(size, mine);
  check(MPI_Init(nullptr, nullptr));
  check(MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
  check(MPI_Wait(&request, MPI_STATUS_IGNORE));  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  check(
      MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, comm, &request));
  check(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

}  // namespace

int main(int argc, char** argv) try {
  Record mine{'a', 'n', 'y', 's', 'h', 'm', 'e', 'm', 7, 0, 3, 0, 1, 0, 9, 0};
  if (argc < 2 || std::string_view(argv[1]) != "new") mine.fill(0xa5);
  const Launch launch = detect_launch();
  if (launch.has_mpi()) {
    gather_by_mpi(mine, launch.size);
  } else {
    bootstrap_by_launcher(launch, Seconds(60))->allgather(mine);
  }
  sleep(60);
} catch (const std::exception& error) {
  std::fprintf(stderr, "FAILED: %s\n", error.what());
  return 3;
}
