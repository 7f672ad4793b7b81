// The types and constants of the NVSHMEM interface, with its values and sizes.
#pragma once

#include <anyshmem/nvshmem/version.h>

#include <climits>
#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
// clang-format off
using nvshmem_team_t = std::int32_t;
using nvshmemx_team_t = nvshmem_team_t;
enum nvshmem_team_id_t {
  NVSHMEM_TEAM_INVALID = -1, NVSHMEM_TEAM_WORLD, NVSHMEM_TEAM_SHARED, NVSHMEMX_TEAM_NODE,
  NVSHMEMX_TEAM_SAME_MYPE_NODE, NVSHMEM_TEAM_MC_SHARED = 6, NVSHMEM_TEAM_INDEX_MAX = INT_MAX
};

enum nvshmemx_cmp_type_t {
  NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT, NVSHMEM_CMP_LE, NVSHMEM_CMP_LT, NVSHMEM_CMP_GE,
  NVSHMEM_CMP_SENTINEL = INT_MAX
};
enum nvshmemx_signal_op_t { NVSHMEM_SIGNAL_SET = 9, NVSHMEM_SIGNAL_ADD };
enum nvshmemx_thread_support_t {
  NVSHMEM_THREAD_SINGLE, NVSHMEM_THREAD_FUNNELED, NVSHMEM_THREAD_SERIALIZED, NVSHMEM_THREAD_MULTIPLE
};
enum {
  NVSHMEMX_INIT_THREAD_PES = 1, NVSHMEMX_INIT_WITH_MPI_COMM = 2, NVSHMEMX_INIT_WITH_SHMEM = 4,
  NVSHMEMX_INIT_WITH_UNIQUEID = 8
};
enum nvshmemx_init_status_t {
  NVSHMEM_STATUS_NOT_INITIALIZED, NVSHMEM_STATUS_IS_BOOTSTRAPPED, NVSHMEM_STATUS_IS_INITIALIZED,
  NVSHMEM_STATUS_LIMITED_MPG, NVSHMEM_STATUS_FULL_MPG, NVSHMEM_STATUS_INVALID = INT_MAX
};
enum nvshmemx_status {
  NVSHMEMX_SUCCESS, NVSHMEMX_ERROR_INVALID_VALUE, NVSHMEMX_ERROR_OUT_OF_MEMORY,
  NVSHMEMX_ERROR_NOT_SUPPORTED, NVSHMEMX_ERROR_SYMMETRY, NVSHMEMX_ERROR_GPU_NOT_SELECTED,
  NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED, NVSHMEMX_ERROR_INTERNAL, NVSHMEMX_ERROR_SENTINEL = INT_MAX
};

using nvshmemx_qp_handle_t = int;
enum nvshmemx_qp_handle_index_t {
  NVSHMEMX_QP_HOST, NVSHMEMX_QP_DEFAULT, NVSHMEMX_QP_ANY = INT_MAX, NVSHMEMX_QP_ALL = INT_MAX
};
enum nvshmem_pe_index_t { NVSHMEM_PE_INVALID = -1, NVSHMEMX_PE_ANY = 32768, NVSHMEMX_PE_ALL = 32768 };
enum nvshmemx_smem_amount_t { NVSHMEMX_SMEM_RECOMMENDED, NVSHMEMX_SMEM_MINIMUM, NVSHMEMX_SMEM_BARRIERS_ONLY };

using nvshmemx_region_handle_t = std::uint64_t;
enum nvshmemx_region_hint_t { NVSHMEMX_REGION_HINT_NONE, NVSHMEMX_REGION_HINT_BATCH_RMA };
struct nvshmemx_region_attrs_t { std::uint32_t hints; char reserved[60]; };
#define NVSHMEMX_REGION_ATTRS_INITIALIZER {NVSHMEMX_REGION_HINT_NONE, {}}

// An initializer's version has the layout's number in its high half, and its size in the low one.
struct nvshmemx_uniqueid_t { int version; char internal[124]; };
#define NVSHMEMX_UNIQUEID_INITIALIZER {0x10080, {}}
struct nvshmemx_uniqueid_args_t { int version; nvshmemx_uniqueid_t* id; int myrank; int nranks; };
#define NVSHMEMX_UNIQUEID_ARGS_INITIALIZER {0x10018, nullptr, -1, -1}
struct nvshmemx_init_args_t {
  int version; nvshmemx_uniqueid_args_t uid_args; int cuda_device_id; char content[92];
};
struct nvshmemx_init_attr_t { int version; void* mpi_comm; nvshmemx_init_args_t args; };
#define NVSHMEMX_INIT_ATTR_INITIALIZER {0x20090, nullptr, {0x20080, NVSHMEMX_UNIQUEID_ARGS_INITIALIZER, -1, {}}}

using nvshmemx_team_uniqueid_t = std::uint64_t;
struct nvshmem_team_config_t {
  int version; int num_contexts; nvshmemx_team_uniqueid_t uniqueid; char padding[48];
};
#define NVSHMEM_TEAM_CONFIG_INITIALIZER {0x20040, -1, ~0ULL, {}}
#define NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS 1
#define NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID 2
// clang-format on
// NOLINTEND(readability-identifier-naming)
