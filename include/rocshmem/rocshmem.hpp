// rocSHMEM's interface. This file has the calls that set a job up; docs/reference.md describes all.
#pragma once

#include <rocshmem/kernels.hpp>
#include <rocshmem/names.hpp>
#include <rocshmem/registration.hpp>
#include <rocshmem/teams.hpp>
#include <rocshmem/tiles.hpp>

#if defined(HAVE_EXTERNAL_MPI)
#include <mpi.h>
#endif

// clang-format off
namespace anyshmem::rocshmem_names {

ANYSHMEM_CALL(inline void, init, (), void(detail::host::init(call,
    {nullptr, 0, 0, nullptr, false, false, false, ANYSHMEM_ROC_STARTS_MPI})))
ANYSHMEM_CALL(inline void, finalize, (), detail::host::finalize(call))
[[noreturn]] inline void rocshmem_global_exit(int status) { detail::host::global_exit(status); }

ANYSHMEM_INLINE void rocshmem_query_thread(int* provided) {
  if (provided != nullptr) *provided = ROCSHMEM_THREAD_MULTIPLE;
}
inline int rocshmem_init_thread(int /*requested*/, int* provided) {
  rocshmem_query_thread(provided);
  return detail::host::init({__func__}, {nullptr, 0, 0, nullptr, true, false, false, ANYSHMEM_ROC_STARTS_MPI});
}

#if defined(HAVE_EXTERNAL_MPI)
ANYSHMEM_CALL(inline void, init, (MPI_Comm comm), void(detail::host::init(call, {nullptr, 0, 0, &comm})))
inline int rocshmem_init_thread(int /*requested*/, int* provided, MPI_Comm comm) {
  rocshmem_query_thread(provided);
  return detail::host::init({__func__}, {nullptr, 0, 0, &comm, true});
}
#endif

ANYSHMEM_CALL(inline int, get_uniqueid, (rocshmem_uniqueid_t* uid),
    detail::host::make_unique_id(call, uid != nullptr ? uid->data() : nullptr))
inline int rocshmem_set_attr_uniqueid_args(int rank, int nranks, const rocshmem_uniqueid_t* uid,
                                           rocshmem_init_attr_t* attr) {
  if (uid == nullptr || attr == nullptr) return detail::host::refuse({__func__}, "a pointer is null");
  *attr = {rank, nranks, *uid, nullptr};
  return ROCSHMEM_SUCCESS;
}
inline int rocshmem_init_attr(unsigned flags, const rocshmem_init_attr_t* attr) {
  const detail::Call call{__func__};
  if (attr == nullptr) return detail::host::refuse(call, "attr is null");
  if (flags == ROCSHMEM_INIT_WITH_UNIQUEID) {
    return detail::host::init(call, {attr->uid.data(), attr->rank, attr->nranks, nullptr, true});
  }
  if (flags != ROCSHMEM_INIT_WITH_MPI_COMM) return detail::host::refuse(call, "unknown flags");
  if (attr->mpi_comm == nullptr) return detail::host::refuse(call, "attr->mpi_comm is null");
  return detail::host::init(call, {nullptr, 0, 0, attr->mpi_comm, true});
}

ANYSHMEM_CALL(inline void*, malloc, (std::size_t size), detail::host::allocate(call, size, 1, 1, false))
#if defined(ANYSHMEM_AS_ROCSHMEM)
inline namespace as_rocshmem {
// Unlike malloc, these two are barriers even when they allocate nothing.
ANYSHMEM_CALL(inline void*, calloc, (std::size_t count, std::size_t size),
    count == 0 || size == 0 ? (rocshmem_barrier_all(), nullptr) : detail::host::allocate(call, count, size, 1, true))
ANYSHMEM_CALL(inline void*, align, (std::size_t alignment, std::size_t size),
    alignment < 8 || (alignment & (alignment - 1)) != 0
        ? (detail::host::refuse(call, "the alignment must be a power of two, and at least 8"), rocshmem_barrier_all(), nullptr)
        : size == 0 ? (rocshmem_barrier_all(), nullptr) : detail::host::allocate(call, size, 1, alignment, false))
}  // namespace as_rocshmem
#else
ANYSHMEM_CALL(inline void*, calloc, (std::size_t count, std::size_t size),
    detail::host::allocate(call, count, size, 1, true))
ANYSHMEM_CALL(inline void*, align, (std::size_t alignment, std::size_t size),
    detail::host::allocate(call, size, 1, alignment, false))
#endif
ANYSHMEM_CALL(inline void, free, (void* ptr), detail::host::release(call, ptr))

// A work-group needs no set-up here, so these only synchronize it.
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_init, (), void(detail::enter(detail::Workgroup{}, call)))
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_finalize, (), void(detail::enter(detail::Workgroup{}, call)))
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_init_thread, (int /*requested*/, int* provided),
    (rocshmem_query_thread(provided), void(detail::enter(detail::Workgroup{}, call))))

// Copies need no staging in shared memory here.
ANYSHMEM_INLINE std::size_t rocshmem_query_lds_stage_bytes() { return 0; }
ANYSHMEM_INLINE std::size_t rocshmem_query_tdm_lds_bytes() { return 0; }
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, set_lds_stage, (void* /*lds*/, std::size_t /*lds_bytes*/),
    void(detail::enter(detail::Workgroup{}, call)))
ANYSHMEM_DEVICE_INLINE void rocshmem_set_tdm_lds(void* lds, std::size_t lds_bytes) { rocshmem_set_lds_stage(lds, lds_bytes); }

inline void rocshmem_info_get_version(int* major, int* minor) {
  if (major != nullptr) *major = ROCSHMEM_MAJOR_VERSION;
  if (minor != nullptr) *minor = ROCSHMEM_MINOR_VERSION;
}
inline void rocshmem_vendor_get_version_info(int* major, int* minor, int* patch) {
  if (major != nullptr) *major = ROCSHMEM_VENDOR_MAJOR_VERSION;
  if (minor != nullptr) *minor = ROCSHMEM_VENDOR_MINOR_VERSION;
  if (patch != nullptr) *patch = ROCSHMEM_VENDOR_PATCH_VERSION;
}
inline void rocshmem_info_get_name(char* name) {
  if (name != nullptr) __builtin_memcpy(name, ROCSHMEM_VENDOR_STRING, sizeof ROCSHMEM_VENDOR_STRING);
}

/// IPC if this PE maps every other, and otherwise RO.
ANYSHMEM_INLINE BackendType rocshmem_query_backend_type() {
  return detail::state().all_direct ? BackendType::IPC_BACKEND : BackendType::RO_BACKEND;
}
ANYSHMEM_INLINE BackendType get_backend_type() { return rocshmem_query_backend_type(); }

ANYSHMEM_CALL(inline void, dump_stats, (), detail::host::dump_stats(call))
ANYSHMEM_CALL(inline void, reset_stats, (), detail::host::reset_stats(call))

}  // namespace anyshmem::rocshmem_names
// clang-format on
