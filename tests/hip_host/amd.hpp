// The AMD machine that the hip platform finds in these tests, and what it has done there.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <atomic>
#include <cstdlib>
#include <string>

namespace anyshmem::test::amd {

/// A test changes it between jobs.
struct Machine {
  std::string architecture = "gfx942";
  bool has_fine_grained_memory = true;
  bool is_old_hip = false;              ///< It has neither uncached memory nor hipSetValidDevices.
  bool moves_registered_memory = true;  ///< A GPU sees it at another address than the host does.
  bool has_peer_access = true;
  bool has_xgmi = true;
  bool has_host_atomics = true;
  bool exports_handles = true;
  bool opens_handles = true;
  int busy_gpu = -1;  ///< The program has memory or work there.
  /// The platform takes the ways that it would on an NVIDIA GPU without MPS.
  bool has_cudas_obstacles = std::getenv("TEST_CUDA_OBSTACLES") != nullptr;
};

struct Observed {
  std::atomic<int> handles_exported;
  std::atomic<int> handles_open;
  std::atomic<int> allocations;  ///< Of hipExtMallocWithFlags, and not yet freed.
  std::atomic<int> streams;      ///< Each would hold one of HIP's hardware queues.
  std::atomic<int> copies_by_kernel;
  std::atomic<int> copies_by_engine;
  /// Calls that would have spoilt a capture, had any thread of the program been making one.
  std::atomic<int> unsafe_calls;
  std::atomic<int> launches_blocked;
};

ANYSHMEM_EXPORT Machine& machine();
ANYSHMEM_EXPORT Observed& observed();

/// While it is set, the thread that launches in the program's context blocks, as behind a cudaFree.
ANYSHMEM_EXPORT std::atomic<bool>& blocks_launches();

/// What hipExtMallocWithFlags was given for the memory at `address`.
ANYSHMEM_EXPORT unsigned allocation_flags(const void* address);

}  // namespace anyshmem::test::amd
