// Watches the library's MPI calls through MPI's profiling interface.
#pragma once

#include <cstdint>
#include <set>

namespace test {

struct Sent {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  std::set<int> peers;
};

/// What was sent since the last call.
Sent take_sent();

/// Communicators, windows and point-to-point requests that have been made and not yet freed.
int live_mpi_objects();

}  // namespace test
