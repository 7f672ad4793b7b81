// The queries that kernels can make too, and the hints that have no effect here.
#pragma once

#include <anyshmem/nvshmem/names.hpp>

namespace anyshmem::detail::nvshmem {
/// Whether nvshmem_ptr names nothing. Checked code reports a wrong PE, and knows each allocation.
ANYSHMEM_INLINE bool is_elsewhere(const void* address, int pe) {
  const Job* job = state().job;
  if (job == nullptr) return false;
  if (kChecked) return !is_allocated(*job->allocations, address_of(address), 1);
  return unsigned(pe) >= unsigned(state().n_pes) ||
         address_of(address) - job->heap_begin >= job->heap_bytes;
}
}  // namespace anyshmem::detail::nvshmem

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
// clang-format off
namespace anyshmem::nvshmem_names {

ANYSHMEM_NV_CALL(ANYSHMEM_INLINE int, nvshmem_my_pe, (), detail::rank_in_context(detail::Caller{}, call).rank)
ANYSHMEM_NV_CALL(ANYSHMEM_INLINE int, nvshmem_n_pes, (), detail::rank_in_context(detail::Caller{}, call).size)
ANYSHMEM_NV_CALL(ANYSHMEM_INLINE int, nvshmem_team_my_pe, (nvshmem_team_t team),
    detail::rank_in_team(detail::Caller{}, call, ANYSHMEM_NV_TEAM_OF(team)).rank)
ANYSHMEM_NV_CALL(ANYSHMEM_INLINE int, nvshmem_team_n_pes, (nvshmem_team_t team),
    detail::rank_in_team(detail::Caller{}, call, ANYSHMEM_NV_TEAM_OF(team)).size)
ANYSHMEM_NV_CALL(ANYSHMEM_INLINE int, nvshmem_team_translate_pe, (nvshmem_team_t from, int pe, nvshmem_team_t to),
    detail::translate_pe(detail::Caller{}, call, ANYSHMEM_NV_TEAM_OF(from), pe, ANYSHMEM_NV_TEAM_OF(to)))
ANYSHMEM_NV_CALL(ANYSHMEM_INLINE void*, nvshmem_ptr, (const void* dest, int pe),
    detail::nvshmem::is_elsewhere(dest, pe) ? nullptr : detail::peer_pointer(detail::Caller{}, call, dest, pe))
ANYSHMEM_NV_CALL(ANYSHMEM_INLINE void, nvshmem_global_exit, (int status), detail::exit_job(detail::Caller{}, call, status))
// clang-format on

extern "C" {

ANYSHMEM_INLINE void nvshmem_info_get_version(int* major, int* minor) {
  if (major != nullptr) *major = NVSHMEM_MAJOR_VERSION;
  if (minor != nullptr) *minor = NVSHMEM_MINOR_VERSION;
}
ANYSHMEM_INLINE void nvshmemx_vendor_get_version_info(int* major, int* minor, int* patch) {
  if (major != nullptr) *major = NVSHMEM_VENDOR_MAJOR_VERSION;
  if (minor != nullptr) *minor = NVSHMEM_VENDOR_MINOR_VERSION;
  if (patch != nullptr) *patch = NVSHMEM_VENDOR_PATCH_VERSION;
}
ANYSHMEM_INLINE void nvshmem_info_get_name(char* name) {
  if (name != nullptr) __builtin_memcpy(name, NVSHMEM_VENDOR_STRING, sizeof NVSHMEM_VENDOR_STRING);
}

/// Null says that the team has no multicast memory.
ANYSHMEM_INLINE void* nvshmemx_mc_ptr(nvshmem_team_t /*team*/, const void* /*dest*/) {
  return nullptr;
}

// Copies need no staging in shared memory.
ANYSHMEM_INLINE int nvshmemx_ask_smem(nvshmemx_smem_amount_t /*amount*/) { return 0; }
ANYSHMEM_DEVICE_INLINE void nvshmemx_give_smem(void* /*smem*/, std::size_t /*size*/) {}
ANYSHMEM_DEVICE_INLINE void nvshmemx_release_smem() {}

// The proxy batches whatever it finds in its ring, so no region is ever active.
ANYSHMEM_INLINE int nvshmemx_region_start(nvshmemx_region_handle_t* handle,
                                          const nvshmemx_region_attrs_t* /*attrs*/) {
  return handle != nullptr ? (*handle = 1, NVSHMEMX_SUCCESS) : NVSHMEMX_ERROR_INVALID_VALUE;
}
ANYSHMEM_DEVICE_INLINE int nvshmemx_region_start_block(nvshmemx_region_handle_t* handle,
                                                       const nvshmemx_region_attrs_t* attrs) {
  return nvshmemx_region_start(handle, attrs);
}
ANYSHMEM_INLINE int nvshmemx_region_stop(nvshmemx_region_handle_t /*handle*/) { return 0; }
ANYSHMEM_DEVICE_INLINE int nvshmemx_region_stop_block(nvshmemx_region_handle_t /*handle*/) {
  return 0;
}
ANYSHMEM_INLINE int nvshmemx_region_is_active(std::uint32_t /*hints*/, int* active) {
  return active != nullptr ? (*active = 0, NVSHMEMX_SUCCESS) : NVSHMEMX_ERROR_INVALID_VALUE;
}
}

}  // namespace anyshmem::nvshmem_names
// NOLINTEND(readability-identifier-naming)
