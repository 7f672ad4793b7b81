// Starts and ends the library. Both run under anyshmem-run, which gives a PE its rank and an MPS
// server. The rival does not know that launcher, so its PEs meet by a unique id.
#pragma once

#include <cstdlib>
#include <string>

#include "job.hpp"
#include "rendezvous.hpp"

#ifndef BENCH_RIVAL
#include <rocshmem/rocshmem.hpp>
#endif

namespace bench {

#ifdef BENCH_RIVAL

inline int from_launcher(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr) example::fail("start this program with anyshmem-run");
  return std::atoi(value);
}

struct Place {
  int pe = from_launcher("ANYSHMEM_PE");
  int pes = from_launcher("ANYSHMEM_N_PES");
};

inline void start_library() {
  const Place place;
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  char* id_bytes = reinterpret_cast<char*>(&id);
  if (place.pe == 0) {
    if (nvshmemx_get_uniqueid(&id) != 0) example::fail("NVSHMEM could not make a unique id");
    rendezvous::publish("id", std::string(id_bytes, sizeof(id)));
  } else {
    rendezvous::await("id").copy(id_bytes, sizeof(id));
  }
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  if (nvshmemx_set_attr_uniqueid_args(place.pe, place.pes, &id, &attributes) != 0 ||
      nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) != 0) {
    example::fail("NVSHMEM could not start");
  }
  if (nvshmemx_init_status() == NVSHMEM_STATUS_LIMITED_MPG) {
    example::fail("NVSHMEM found PEs that share a GPU without MPS, or with shares above 100%");
  }
}

#else

/// Unlike NVSHMEM's, these calls answer before init, under any launcher.
struct Place {
  int pe = rocshmem::rocshmem_my_pe();
  int pes = rocshmem::rocshmem_n_pes();
};

inline void start_library() { nvshmem_init(); }

#endif

struct Library {
  Library() {
    start_library();
    nvshmem_barrier_all();  // Init may leave the GPU to the first call that needs it.
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { nvshmem_finalize(); }
};

}  // namespace bench
