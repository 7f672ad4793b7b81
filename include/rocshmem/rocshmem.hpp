// The rocSHMEM 3.2 interface. This file has the calls that set a job up; docs/reference.md lists
// all.
#pragma once

#include <rocshmem/names.hpp>

#if defined(HAVE_EXTERNAL_MPI)
#include <mpi.h>
#endif

// clang-format off
#define ANYSHMEM_CALL(head, name, parameters, ...) \
  head rocshmem_##name parameters { ANYSHMEM_BODY(__func__, ROCSHMEM_CTX_DEFAULT, __VA_ARGS__) }

namespace anyshmem::rocshmem_names {

ANYSHMEM_CALL(inline void, init, (), void(detail::host::init(call, {})))
ANYSHMEM_CALL(inline void, finalize, (), detail::host::finalize(call))
[[noreturn]] inline void rocshmem_global_exit(int status) { detail::host::global_exit(status); }

ANYSHMEM_INLINE void rocshmem_query_thread(int* provided) {
  if (provided != nullptr) *provided = ROCSHMEM_THREAD_MULTIPLE;
}
inline int rocshmem_init_thread(int /*requested*/, int* provided) {
  rocshmem_query_thread(provided);
  return detail::host::init({__func__}, {nullptr, 0, 0, nullptr, true});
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
ANYSHMEM_CALL(inline void*, calloc, (std::size_t count, std::size_t size),
    detail::host::allocate(call, count, size, 1, true))
ANYSHMEM_CALL(inline void*, align, (std::size_t alignment, std::size_t size),
    detail::host::allocate(call, size, 1, alignment, false))
ANYSHMEM_CALL(inline void, free, (void* ptr), detail::host::release(call, ptr))

ANYSHMEM_CALL(ANYSHMEM_INLINE int, my_pe, (), detail::rank_in_context(detail::Caller{}, call).rank)
ANYSHMEM_CALL(ANYSHMEM_INLINE int, n_pes, (), detail::rank_in_context(detail::Caller{}, call).size)
ANYSHMEM_INLINE int rocshmem_ctx_my_pe(rocshmem_ctx_t ctx) {
  return detail::rank_in_context(detail::Caller{}, {__func__, ctx}).rank;
}
ANYSHMEM_INLINE int rocshmem_ctx_n_pes(rocshmem_ctx_t ctx) {
  return detail::rank_in_context(detail::Caller{}, {__func__, ctx}).size;
}

ANYSHMEM_CALL(inline int, team_split_strided, (rocshmem_team_t parent, int start, int stride, int size,
    const rocshmem_team_config_t* /*config*/, long /*config_mask*/, rocshmem_team_t* team),
    detail::host::split_team(call, parent, start, stride, size, team))
ANYSHMEM_CALL(inline void, team_destroy, (rocshmem_team_t team), detail::host::destroy_team(call, team))
ANYSHMEM_CALL(ANYSHMEM_INLINE int, team_my_pe, (rocshmem_team_t team),
    detail::rank_in_team(detail::Caller{}, call, team).rank)
ANYSHMEM_CALL(ANYSHMEM_INLINE int, team_n_pes, (rocshmem_team_t team),
    detail::rank_in_team(detail::Caller{}, call, team).size)
ANYSHMEM_CALL(ANYSHMEM_INLINE int, team_translate_pe, (rocshmem_team_t from, int pe, rocshmem_team_t to),
    detail::translate_pe(detail::Caller{}, call, from, pe, to))

ANYSHMEM_CALL(inline int, ctx_create, (std::int64_t /*options*/, rocshmem_ctx_t* ctx),
    detail::host::create_context(call, ROCSHMEM_TEAM_WORLD, ctx))
ANYSHMEM_CALL(inline int, team_create_ctx, (rocshmem_team_t team, long /*options*/, rocshmem_ctx_t* ctx),
    detail::host::create_context(call, team, ctx))
inline void rocshmem_ctx_destroy(rocshmem_ctx_t ctx) {
  ANYSHMEM_BODY(__func__, ctx, detail::host::destroy_context(call))
}
ANYSHMEM_CALL(inline void*, get_device_ctx, (), detail::host::device_context(call))

ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE int, wg_ctx_create, (std::int64_t /*options*/, rocshmem_ctx_t* ctx),
    detail::create_context(detail::Workgroup{}, call, ROCSHMEM_TEAM_WORLD, ctx))
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE int, wg_team_create_ctx, (rocshmem_team_t team, long /*options*/, rocshmem_ctx_t* ctx),
    detail::create_context(detail::Workgroup{}, call, team, ctx))
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_ctx_destroy, (rocshmem_ctx_t* ctx),
    detail::destroy_context(detail::Workgroup{}, call.name, ctx))

// A work-group needs no set-up here, so these only synchronize it.
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_init, (), void(detail::enter(detail::Workgroup{}, call)))
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_finalize, (), void(detail::enter(detail::Workgroup{}, call)))
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_init_thread, (int /*requested*/, int* provided),
    (rocshmem_query_thread(provided), void(detail::enter(detail::Workgroup{}, call))))

ANYSHMEM_CALL(inline void, dump_stats, (), detail::host::dump_stats(call))
ANYSHMEM_CALL(inline void, reset_stats, (), detail::host::reset_stats(call))

}  // namespace anyshmem::rocshmem_names
// clang-format on
