// The types and constants of the rocSHMEM interface.
#pragma once

#include <hip/hip_runtime.h>

#include <rocshmem/version.h>
#include <anyshmem/abi/entry_points.hpp>
#include <anyshmem/anyshmem.hpp>
#include <array>

// Some of rocSHMEM's declarations cannot hold together with those of anyshmem 0.1.
#if defined(ANYSHMEM_AS_ROCSHMEM)
#include <rocshmem/as_rocshmem.hpp>
#else
#include <rocshmem/as_anyshmem.hpp>
#endif

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
namespace anyshmem::rocshmem_names {

constexpr char VERSION[] = ROCSHMEM_VERSION;

struct rocshmem_team_config_t {
  int num_contexts;
};
enum rocshmem_team_configs { ROCSHMEM_TEAM_DEFAULT_CONFIGS, ROCSHMEM_TEAM_NUM_CONTEXTS };

using rocshmem_uniqueid_t = std::array<std::uint8_t, ROCSHMEM_UNIQUE_ID_BYTES>;

struct rocshmem_init_attr_t {
  std::int32_t rank;
  std::int32_t nranks;
  rocshmem_uniqueid_t uid;
  void* mpi_comm;  ///< Points at an MPI_Comm.
};
constexpr unsigned ROCSHMEM_INIT_WITH_MPI_COMM = 0;
constexpr unsigned ROCSHMEM_INIT_WITH_UNIQUEID = 1;

enum ROCSHMEM_STATUS { ROCSHMEM_SUCCESS, ROCSHMEM_ERROR };
enum ROCSHMEM_OP {
  ROCSHMEM_SUM,
  ROCSHMEM_MAX,
  ROCSHMEM_MIN,
  ROCSHMEM_PROD,
  ROCSHMEM_AND,
  ROCSHMEM_OR,
  ROCSHMEM_XOR,
  ROCSHMEM_REPLACE
};
enum ROCSHMEM_SIGNAL_OPS { ROCSHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD };
enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ,
  ROCSHMEM_CMP_NE,
  ROCSHMEM_CMP_GT,
  ROCSHMEM_CMP_GE,
  ROCSHMEM_CMP_LT,
  ROCSHMEM_CMP_LE
};
enum rocshmem_thread_ops {
  ROCSHMEM_THREAD_SINGLE,
  ROCSHMEM_THREAD_FUNNELED,
  ROCSHMEM_THREAD_WG_FUNNELED,
  ROCSHMEM_THREAD_SERIALIZED,
  ROCSHMEM_THREAD_MULTIPLE
};

// Context options are hints, and every context here is as fast as they could make it.
constexpr int ROCSHMEM_CTX_ZERO = 0, ROCSHMEM_CTX_NOSTORE = 1, ROCSHMEM_CTX_SERIALIZED = 2,
              ROCSHMEM_CTX_WG_PRIVATE = 4, ROCSHMEM_CTX_SHARED = 8;

// Programs size their work arrays by these. The library never touches those arrays.
constexpr std::size_t ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE = 1024, ROCSHMEM_BARRIER_SYNC_SIZE = 256,
                      ROCSHMEM_REDUCE_SYNC_SIZE = 256, ROCSHMEM_BCAST_SYNC_SIZE = 256,
                      ROCSHMEM_ALLTOALL_SYNC_SIZE = 257, ROCSHMEM_FCOLLECT_SYNC_SIZE = 257;

enum class BackendType { GDA_BACKEND, RO_BACKEND, IPC_BACKEND };

}  // namespace anyshmem::rocshmem_names
// NOLINTEND(readability-identifier-naming)

// The names are made inside anyshmem, so that `using namespace rocshmem` brings in nothing else.
namespace rocshmem {
using namespace anyshmem::rocshmem_names;  // NOLINT(google-build-using-namespace)
}
