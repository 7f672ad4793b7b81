// What the examples take from HIP and rocSHMEM.
#pragma once

#include <hip/hip_runtime.h>
#include <rocshmem/rocshmem.hpp>

#include <cstddef>

#include "owners.hpp"

namespace example {

/// Assigns the node's GPUs to the PEs. Call it before `Library` is made.
inline void choose_device() {
  int devices = 0;
  HIP_CHECK(hipGetDeviceCount(&devices));
  HIP_CHECK(hipSetDevice(rocshmem::rocshmem_my_pe() % devices));
}

struct Library {
  Library() { rocshmem::rocshmem_init(); }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { rocshmem::rocshmem_finalize(); }
};

struct Job {
  static int my_pe() { return rocshmem::rocshmem_my_pe(); }
  static int n_pes() { return rocshmem::rocshmem_n_pes(); }
  static void* allocate(std::size_t bytes) { return rocshmem::rocshmem_malloc(bytes); }
  static void free(void* memory) { rocshmem::rocshmem_free(memory); }
  static void barrier() { rocshmem::rocshmem_barrier_all(); }
  static void barrier(hipStream_t stream) { rocshmem::rocshmem_barrier_all_on_stream(stream); }
  static void get(void* dest, const void* source, std::size_t bytes, int pe) {
    rocshmem::rocshmem_getmem(dest, source, bytes, pe);
  }
  static int max(double* dest, const double* source) {
    using namespace rocshmem;
    return rocshmem_ctx_double_max_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, dest, source,
                                          1);
  }
};

template <class T>
using Symmetric = SymmetricIn<Job, T>;
using Consensus = ConsensusIn<Job>;
using Stream = StreamIn<Job>;

}  // namespace example
