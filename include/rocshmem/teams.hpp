// rocSHMEM's calls on teams and contexts.
#pragma once

#include <rocshmem/names.hpp>

// clang-format off
namespace anyshmem::rocshmem_names {

ANYSHMEM_TWINS_NULLARY(ANYSHMEM_ROC, ANYSHMEM_ROC_FUNCTION, ANYSHMEM_ROC_THREAD, void, ANYSHMEM_INLINE int,
    _my_pe, detail::rank_in_context(detail::Caller{}, call).rank)
ANYSHMEM_TWINS_NULLARY(ANYSHMEM_ROC, ANYSHMEM_ROC_FUNCTION, ANYSHMEM_ROC_THREAD, void, ANYSHMEM_INLINE int,
    _n_pes, detail::rank_in_context(detail::Caller{}, call).size)
ANYSHMEM_CALL(ANYSHMEM_INLINE int, team_my_pe, (rocshmem_team_t team),
    detail::rank_in_team(detail::Caller{}, call, ANYSHMEM_ROC_TEAM_OF(team)).rank)
ANYSHMEM_CALL(ANYSHMEM_INLINE int, team_n_pes, (rocshmem_team_t team),
    detail::rank_in_team(detail::Caller{}, call, ANYSHMEM_ROC_TEAM_OF(team)).size)
ANYSHMEM_CALL(ANYSHMEM_INLINE int, team_translate_pe, (rocshmem_team_t from, int pe, rocshmem_team_t to),
    detail::translate_pe(detail::Caller{}, call, ANYSHMEM_ROC_TEAM_OF(from), pe, ANYSHMEM_ROC_TEAM_OF(to)))

// A configuration only asks for contexts, of which every team has any number.
ANYSHMEM_CALL(inline int, team_split_strided, (rocshmem_team_t parent, int start, int stride, int size,
    [[maybe_unused]] const rocshmem_team_config_t* config, [[maybe_unused]] long config_mask, rocshmem_team_t* team),
    detail::host::split_per_pe(call, ANYSHMEM_ROC_TEAM_OF(parent), start, stride, size, ANYSHMEM_ROC_OUT(team)))
ANYSHMEM_CALL(inline int, team_split_2d, (rocshmem_team_t parent, int xrange,
    [[maybe_unused]] const rocshmem_team_config_t* xaxis_config, [[maybe_unused]] long xaxis_mask,
    rocshmem_team_t* xaxis_team, [[maybe_unused]] const rocshmem_team_config_t* yaxis_config,
    [[maybe_unused]] long yaxis_mask, rocshmem_team_t* yaxis_team),
    detail::host::split_2d(call, ANYSHMEM_ROC_TEAM_OF(parent), xrange, ANYSHMEM_ROC_OUT(xaxis_team),
                           ANYSHMEM_ROC_OUT(yaxis_team)))
/// It does nothing to a predefined team.
ANYSHMEM_CALL(inline void, team_destroy, (rocshmem_team_t team),
    ANYSHMEM_ROC_TEAM_OF(team) <= detail::TeamHandle::kLastPredefined
        ? void() : detail::host::destroy_team(call, ANYSHMEM_ROC_TEAM_OF(team)))

ANYSHMEM_CALL(inline int, ctx_create, ([[maybe_unused]] std::int64_t options, rocshmem_ctx_t* ctx),
    detail::host::create_context(call, detail::TeamHandle::kWorld, ANYSHMEM_ROC_OUT(ctx)))
ANYSHMEM_CALL(inline int, team_create_ctx, (rocshmem_team_t team, [[maybe_unused]] long options, rocshmem_ctx_t* ctx),
    detail::host::create_context(call, ANYSHMEM_ROC_TEAM_OF(team), ANYSHMEM_ROC_OUT(ctx)))
inline void rocshmem_ctx_destroy(rocshmem_ctx_t ctx) {
  ANYSHMEM_BODY(__func__, ANYSHMEM_ROC_CTX_OF(ctx), detail::host::destroy_context(call))
}

ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE int, wg_ctx_create, ([[maybe_unused]] std::int64_t options, rocshmem_ctx_t* ctx),
    detail::create_context(detail::Workgroup{}, call, detail::TeamHandle::kWorld, ANYSHMEM_ROC_OUT(ctx)))
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE int, wg_team_create_ctx,
    (rocshmem_team_t team, [[maybe_unused]] long options, rocshmem_ctx_t* ctx),
    detail::create_context(detail::Workgroup{}, call, ANYSHMEM_ROC_TEAM_OF(team), ANYSHMEM_ROC_OUT(ctx)))

#if defined(ANYSHMEM_AS_ROCSHMEM)
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_ctx_destroy, (rocshmem_ctx_t* ctx), detail::destroy_context(
    detail::Workgroup{}, call.name, detail::ConvertedResult(ctx, detail::from_rocshmem(*ctx)).get()))
inline namespace as_rocshmem {
/// The value for a module's ROCSHMEM_CTX_DEFAULT.ctx_opaque.
ANYSHMEM_CALL(inline void*, get_device_ctx, (),
    detail::pointer_to(std::uint64_t(detail::host::world_context(call))))
}
#else
ANYSHMEM_CALL(ANYSHMEM_DEVICE_INLINE void, wg_ctx_destroy, (rocshmem_ctx_t* ctx),
    detail::destroy_context(detail::Workgroup{}, call.name, ctx))
/// The device address of a context of the world.
ANYSHMEM_CALL(inline void*, get_device_ctx, (), detail::host::device_context(call))
#endif

}  // namespace anyshmem::rocshmem_names
// clang-format on
