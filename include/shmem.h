// OpenSHMEM 1.5 with the additions of 1.6, for C99, C11 and C++.
#pragma once

#include <anyshmem/openshmem/constants.h>
#include <anyshmem/openshmem/routines.h>
#include <anyshmem/version.h>

#define ANYSHMEM_C_DECLARE(result, stem, type, name, parameters, ...) \
  result stem##type##name parameters;

#if defined(__cplusplus)
extern "C" {
#endif
#pragma GCC visibility push(default)

__attribute__((__noreturn__)) void shmem_global_exit(int status);
ANYSHMEM_C_ROUTINES(ANYSHMEM_C_DECLARE)
#if !defined(__cplusplus)
ANYSHMEM_C_UNTYPED_WAITS(ANYSHMEM_C_DECLARE)
#endif

#pragma GCC visibility pop
#if defined(__cplusplus)
}
#endif

#include <anyshmem/openshmem/generic.h>
