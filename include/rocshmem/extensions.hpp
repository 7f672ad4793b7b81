// Calls that rocSHMEM lacks, under names in its style. They have a header of their own, so that
// they cost nothing to programs that do without them.
#pragma once

#include <anyshmem/detail/typed/launch.hpp>
#include <anyshmem/detail/typed/typed_streams.hpp>
#include <rocshmem/rocshmem.hpp>

// clang-format off
#define ANYSHMEM_ROC_FLOAT_ADD(...) ANYSHMEM_UPDATES(__VA_ARGS__, _add, kAdd)
#define ANYSHMEM_ROC_STRIDED_ON_STREAM(D, F, L, type, n) ANYSHMEM_STRIDED_ON_STREAM(D, F, L, type, n, )

namespace anyshmem::rocshmem_names {

ANYSHMEM_ROC_FOR(RMA_TYPES, ANYSHMEM_STRIDED, ANYSHMEM_TWINS)
ANYSHMEM_ROC_FOR(RMA_TYPES, ANYSHMEM_ROC_STRIDED_ON_STREAM, ANYSHMEM_PLAIN)
ANYSHMEM_REAL(ANYSHMEM_ROC_FLOAT_ADD, ANYSHMEM_ROC, ANYSHMEM_TWINS, ANYSHMEM_ROC_LINKAGE)

ANYSHMEM_CALL(static inline int, collective_launch,
    (const void* kernel, dim3 grid, dim3 block, void** args, std::size_t shared, hipStream_t stream),
    detail::host::launch_collectively(call, kernel, grid, block, args, shared, stream))
ANYSHMEM_CALL(static inline int, collective_launch_query_gridsize,
    (const void* kernel, dim3 block, void** /*args*/, std::size_t shared, int* gridsize),
    detail::host::largest_grid(call, kernel, block, shared, gridsize))

}  // namespace anyshmem::rocshmem_names
// clang-format on
