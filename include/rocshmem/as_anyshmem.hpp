// The usual declarations. Handles are integers and constants, and typed calls are templates, which
// compile fastest and let checked kernels name the caller's line.
#pragma once

#include <anyshmem/abi/entry_points.hpp>

namespace anyshmem::rocshmem_names {

using rocshmem_ctx_t = detail::Context;
constexpr rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = rocshmem_ctx_t::kDefault;
constexpr rocshmem_ctx_t ROCSHMEM_CTX_INVALID = rocshmem_ctx_t::kInvalid;

using rocshmem_team_t = detail::TeamHandle;
constexpr rocshmem_team_t ROCSHMEM_TEAM_WORLD = rocshmem_team_t::kWorld;
constexpr rocshmem_team_t ROCSHMEM_TEAM_SHARED = rocshmem_team_t::kShared;
/// Not rocSHMEM's: the PEs of this machine, however they reach each other.
constexpr rocshmem_team_t ROCSHMEM_TEAM_NODE = rocshmem_team_t::kMachine;
/// Not rocSHMEM's: the PEs that have this PE's rank in their machines.
constexpr rocshmem_team_t ROCSHMEM_TEAM_SAME_LOCAL_RANK = rocshmem_team_t::kSameLocalRank;
constexpr rocshmem_team_t ROCSHMEM_TEAM_INVALID = rocshmem_team_t::kInvalid;

constexpr std::size_t ROCSHMEM_UNIQUE_ID_BYTES = detail::host::kUniqueIdBytes;
constexpr long ROCSHMEM_SYNC_VALUE = 0;

}  // namespace anyshmem::rocshmem_names

#define ANYSHMEM_ROC_LINKAGE ANYSHMEM_TEMPLATE
#define ANYSHMEM_ROC_FUNCTION ANYSHMEM_FUNCTION
#define ANYSHMEM_ROC_COUNT std::size_t  // rocSHMEM has int, which stops at 2 GiB.
#define ANYSHMEM_ROC_STARTS_MPI false
#define ANYSHMEM_ROC_WAVE_RESULT void
#define ANYSHMEM_ROC_TEAM_OF(team) team
#define ANYSHMEM_ROC_CTX_OF(ctx) ctx
#define ANYSHMEM_ROC_OUT(handle) handle
