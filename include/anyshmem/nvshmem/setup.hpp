// The calls that only the host makes to set a job up. The shared library defines them.
#pragma once

#include <anyshmem/nvshmem/types.hpp>

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
#pragma GCC visibility push(default)
extern "C" {

void nvshmem_init();
int nvshmem_init_thread(int requested, int* provided);
int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t* attr);
int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t* attr);
void nvshmem_finalize();
void nvshmemx_hostlib_finalize();
int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* uniqueid);
int nvshmemx_set_attr_uniqueid_args(int myrank, int nranks, const nvshmemx_uniqueid_t* uniqueid,
                                    nvshmemx_init_attr_t* attr);
int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attr);
int nvshmemx_init_status();
void nvshmem_query_thread(int* provided);
const char* nvshmemx_status_string(int status);

void* nvshmem_malloc(std::size_t size);
void* nvshmem_calloc(std::size_t count, std::size_t size);
void* nvshmem_align(std::size_t alignment, std::size_t size);
void nvshmem_free(void* ptr);
int nvshmemx_buffer_register(void* addr, std::size_t length);
int nvshmemx_buffer_unregister(void* addr);
void nvshmemx_buffer_unregister_all();
void* nvshmemx_buffer_register_symmetric(void* addr, std::size_t length, int flags);
void* nvshmemx_buffer_register_symmetric_at_preferred_address(void* addr, std::size_t length,
                                                              void* preferred, int flags);
int nvshmemx_buffer_unregister_symmetric(void* addr, std::size_t length);

int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
                               const nvshmem_team_config_t* config, long config_mask,
                               nvshmem_team_t* team);
int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange,
                          const nvshmem_team_config_t* xaxis_config, long xaxis_mask,
                          nvshmem_team_t* xaxis_team, const nvshmem_team_config_t* yaxis_config,
                          long yaxis_mask, nvshmem_team_t* yaxis_team);
int nvshmemx_team_get_uniqueid(nvshmemx_team_uniqueid_t* uniqueid);
int nvshmemx_team_init(nvshmem_team_t* team, nvshmem_team_config_t* config, long config_mask,
                       int npes, int pe_idx_in_team);
void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t* config);
void nvshmem_team_destroy(nvshmem_team_t team);

int nvshmemx_qp_create(int count, nvshmemx_qp_handle_t** handles);
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
