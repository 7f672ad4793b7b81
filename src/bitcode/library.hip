// The device library: one unit, compiled to bitcode for each architecture.
#include <hip/hip_runtime.h>

#include <rocshmem/tiles.hpp>

// Below here, these mark the functions that the library exports. An inline one would be dropped.
#undef ANYSHMEM_INLINE
#undef ANYSHMEM_DEVICE_INLINE
#define ANYSHMEM_INLINE ANYSHMEM_EXPORT ANYSHMEM_DEVICE __attribute__((always_inline))
#define ANYSHMEM_DEVICE_INLINE ANYSHMEM_INLINE

#include "triton_names.hpp"

// The checked library serves only Triton's debug mode.
#if !defined(ANYSHMEM_CHECK)
#include "rocshmem_names.hpp"
#endif
