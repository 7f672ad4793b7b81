// The profiling interface: every routine of <shmem.h> under a name that starts with p.
#pragma once

#include <shmem.h>

#define ANYSHMEM_C_DECLARE_SHIFTED(result, stem, type, name, parameters, ...) \
  result p##stem##type##name parameters;

#if defined(__cplusplus)
extern "C" {
#endif
#pragma GCC visibility push(default)

ANYSHMEM_C_ROUTINES(ANYSHMEM_C_DECLARE_SHIFTED)
ANYSHMEM_C_UNTYPED_WAITS(ANYSHMEM_C_DECLARE_SHIFTED)

#pragma GCC visibility pop
#if defined(__cplusplus)
}
#endif
