// NVSHMEM's start-up, memory and teams: the calls of <anyshmem/nvshmem/setup.hpp>.
#include <anyshmem/nvshmem/numbers.hpp>
#include <anyshmem/nvshmem/setup.hpp>
#include <numeric>

#include "api/entry.hpp"
#include "api/services.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail::nvshmem {
namespace {

static_assert(sizeof(nvshmemx_uniqueid_t) == host::kUniqueIdBytes &&
              sizeof(nvshmemx_init_attr_t) == 144 && sizeof(nvshmem_team_config_t) == 64);

constexpr nvshmemx_init_attr_t kBlankAttr = NVSHMEMX_INIT_ATTR_INITIALIZER;
constexpr nvshmem_team_config_t kBlankConfig = NVSHMEM_TEAM_CONFIG_INITIALIZER;
constexpr const char* kNull = "a pointer is null";

/// Programs leave unset whatever `flags` does not select. A GPU counts only behind the initializer.
int start(Call call, unsigned flags, const nvshmemx_init_attr_t* attr) {
  host::InitOptions options{.as_nvshmem = true};
  const bool needs_attr =
      flags == NVSHMEMX_INIT_WITH_MPI_COMM || flags == NVSHMEMX_INIT_WITH_UNIQUEID;
  if (!needs_attr && flags != 0 && flags != NVSHMEMX_INIT_WITH_SHMEM) {
    return host::fail(call, concat("the flags are ", flags, ", but must be 0 or one of ",
                                   "NVSHMEMX_INIT_WITH_MPI_COMM, _UNIQUEID and _SHMEM")
                                .c_str());
  }
  if (needs_attr && attr == nullptr) return host::fail(call, "attr is null");
  if (flags == NVSHMEMX_INIT_WITH_MPI_COMM) {
    options.mpi_comm = attr->mpi_comm;
    if (options.mpi_comm == nullptr) return host::fail(call, "attr->mpi_comm is null");
  } else if (flags == NVSHMEMX_INIT_WITH_UNIQUEID) {
    options.id = reinterpret_cast<const std::uint8_t*>(attr->args.uid_args.id);
    options.rank = attr->args.uid_args.myrank;
    options.size = attr->args.uid_args.nranks;
    if (options.id == nullptr) {
      return host::fail(call, "attr has no unique id; call nvshmemx_set_attr_uniqueid_args first");
    }
  }
  if (attr != nullptr && attr->version == kBlankAttr.version &&
      attr->args.version == kBlankAttr.args.version) {
    options.gpu = attr->args.cuda_device_id;
  }
  return host::init(call, options);
}

/// What the teams were made with. It changes nothing, but programs can ask for it.
std::mutex configs_mutex;
std::map<nvshmem_team_t, nvshmem_team_config_t> configs;

/// Gives the program a new team, unless its pointer is null.
void hand_over(TeamHandle made, const nvshmem_team_config_t* config, long mask,
               nvshmem_team_t* team) {
  if (team == nullptr) return;
  *team = number_of(made);
  if (made == TeamHandle::kInvalid) return;
  const std::scoped_lock lock(configs_mutex);
  nvshmem_team_config_t& kept = configs[*team] = kBlankConfig;
  if (config == nullptr) return;
  if ((mask & NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS) != 0) kept.num_contexts = config->num_contexts;
  if ((mask & NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID) != 0) kept.uniqueid = config->uniqueid;
}

/// The core reports a null pointer for a result.
TeamHandle* unless_null(const nvshmem_team_t* team, TeamHandle& made) {
  return team != nullptr ? &made : nullptr;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void nvshmem_init() { start({__func__}, 0, nullptr); }
int nvshmem_init_thread(int /*requested*/, int* provided) {
  nvshmem_query_thread(provided);
  return start({__func__}, 0, nullptr);
}
int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t* attr) {
  return start({__func__}, flags, attr);
}
int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t* attr) {
  return start({__func__}, flags, attr);
}
void nvshmem_finalize() { host::finalize({__func__}); }
void nvshmemx_hostlib_finalize() { host::finalize({__func__}); }

int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* uniqueid) {
  return host::make_unique_id({__func__}, reinterpret_cast<std::uint8_t*>(uniqueid),
                              {.as_nvshmem = true});
}
int nvshmemx_set_attr_uniqueid_args(int myrank, int nranks, const nvshmemx_uniqueid_t* uniqueid,
                                    nvshmemx_init_attr_t* attr) {
  if (uniqueid == nullptr || attr == nullptr) return host::refuse({__func__}, kNull);
  attr->args.uid_args = {kBlankAttr.args.uid_args.version,
                         const_cast<nvshmemx_uniqueid_t*>(uniqueid), myrank, nranks};
  return 0;
}
int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attr) {
  if (mpi_comm == nullptr || attr == nullptr) return host::refuse({__func__}, kNull);
  attr->mpi_comm = mpi_comm;
  return 0;
}

// PEs that share a GPU can make every call, with MPS or without.
int nvshmemx_init_status() {
  if (is_gpu_unbound) return NVSHMEM_STATUS_IS_BOOTSTRAPPED;
  if (Runtime::current == nullptr) return NVSHMEM_STATUS_NOT_INITIALIZED;
  const Topology& topology = runtime().topology();
  return std::ranges::count(topology.gpu_of, topology.gpu_of[topology.my_pe]) > 1
             ? NVSHMEM_STATUS_FULL_MPG
             : NVSHMEM_STATUS_IS_INITIALIZED;
}
void nvshmem_query_thread(int* provided) {
  if (provided != nullptr) *provided = NVSHMEM_THREAD_MULTIPLE;
}
const char* nvshmemx_status_string(int status) {
  static constexpr std::array kNames{"NVSHMEMX_SUCCESS",
                                     "NVSHMEMX_ERROR_INVALID_VALUE",
                                     "NVSHMEMX_ERROR_OUT_OF_MEMORY",
                                     "NVSHMEMX_ERROR_NOT_SUPPORTED",
                                     "NVSHMEMX_ERROR_SYMMETRY",
                                     "NVSHMEMX_ERROR_GPU_NOT_SELECTED",
                                     "NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED",
                                     "NVSHMEMX_ERROR_INTERNAL"};
  return unsigned(status) < kNames.size() ? kNames[status] : "NVSHMEMX_ERROR_<unknown>";
}

void* nvshmem_malloc(std::size_t size) { return host::allocate({__func__}, size, 1, 1, false); }
void* nvshmem_calloc(std::size_t count, std::size_t size) {
  return host::allocate({__func__}, count, size, 1, true);
}
void* nvshmem_align(std::size_t alignment, std::size_t size) {
  return host::allocate({__func__}, size, 1, alignment, false);
}
void nvshmem_free(void* ptr) { host::release({__func__}, ptr); }

int nvshmemx_buffer_register(void* addr, std::size_t length) {
  return host::register_buffer({__func__}, addr, length);
}
int nvshmemx_buffer_unregister(void* addr) { return host::unregister_buffer({__func__}, addr); }
void nvshmemx_buffer_unregister_all() { host::unregister_all_buffers({__func__}); }
void* nvshmemx_buffer_register_symmetric(void* addr, std::size_t length, int /*flags*/) {
  return host::register_symmetric({__func__}, addr, length);
}
void* nvshmemx_buffer_register_symmetric_at_preferred_address(void* addr, std::size_t length,
                                                              void* /*preferred*/, int /*flags*/) {
  return host::register_symmetric({__func__}, addr, length);
}
int nvshmemx_buffer_unregister_symmetric(void* addr, std::size_t /*length*/) {
  return host::unregister_symmetric({__func__}, addr);
}

int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
                               const nvshmem_team_config_t* config, long config_mask,
                               nvshmem_team_t* team) {
  TeamHandle made{};
  const int result =
      host::split_per_pe({__func__}, team_of(parent), start, stride, size, unless_null(team, made));
  hand_over(made, config, config_mask, team);
  return result;
}
int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange,
                          const nvshmem_team_config_t* xaxis_config, long xaxis_mask,
                          nvshmem_team_t* xaxis_team, const nvshmem_team_config_t* yaxis_config,
                          long yaxis_mask, nvshmem_team_t* yaxis_team) {
  TeamHandle row{};
  TeamHandle column{};
  const int result = host::split_2d({__func__}, team_of(parent), xrange,
                                    unless_null(xaxis_team, row), unless_null(yaxis_team, column));
  hand_over(row, xaxis_config, xaxis_mask, xaxis_team);
  hand_over(column, yaxis_config, yaxis_mask, yaxis_team);
  return result;
}
int nvshmemx_team_get_uniqueid(nvshmemx_team_uniqueid_t* uniqueid) {
  const Call call{__func__};
  if (uniqueid == nullptr) return host::refuse(call, kNull);
  try {
    fill_random({reinterpret_cast<std::uint8_t*>(uniqueid), sizeof *uniqueid});
    return 0;
  } catch (const Error& error) {
    return host::refuse(call, error.what());
  }
}
int nvshmemx_team_init(nvshmem_team_t* team, nvshmem_team_config_t* config, long config_mask,
                       int npes, int pe_idx_in_team) {
  TeamHandle made{};
  const int result =
      config == nullptr || config->uniqueid == kBlankConfig.uniqueid
          ? host::refuse({__func__},
                         "config has no unique id; nvshmemx_team_get_uniqueid makes one")
          : host::join_team_by_id({__func__}, config->uniqueid, npes, pe_idx_in_team,
                                  unless_null(team, made));
  hand_over(made, config, config_mask | NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID, team);
  return result;
}
void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t* config) {
  const Call call{__func__};
  if (team == NVSHMEM_TEAM_INVALID) return;
  in_job(call, [&] {
    check_not_null(call, config, sizeof *config);
    require_team(HostThread{}, call, team_of(team));
    const std::scoped_lock lock(configs_mutex);
    *config = configs.contains(team) ? configs.at(team) : kBlankConfig;
  });
}
void nvshmem_team_destroy(nvshmem_team_t team) {
  host::destroy_team({__func__}, team_of(team));
  const std::scoped_lock lock(configs_mutex);
  configs.erase(team);
}

// The program frees the array.
int nvshmemx_qp_create(int count, nvshmemx_qp_handle_t** handles) {
  if (handles == nullptr) return host::refuse({__func__}, kNull);
  if (count < 1)
    return host::refuse({__func__},
                        concat("the count is ", count, ", but must be at least 1").c_str());
  *handles = static_cast<nvshmemx_qp_handle_t*>(std::calloc(count, sizeof **handles));
  if (*handles == nullptr) return NVSHMEMX_ERROR_OUT_OF_MEMORY;
  std::iota(*handles, *handles + count, NVSHMEMX_QP_DEFAULT + 1);
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace anyshmem::detail::nvshmem
