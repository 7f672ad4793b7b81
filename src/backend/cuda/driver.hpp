// The CUDA driver's functions, with the types that its own headers give them.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include "backend/hip_check.hpp"

static_assert(CUDART_VERSION >= 12050, "an older runtime cannot look a function up by version");

/// Calls the function as that version of CUDA declared it. Each use looks it up once.
#define ANYSHMEM_DRIVER(name, version, ...)                                 \
  cuda::call_found<PFN_##name##_v##version>(                                \
      [] {                                                                  \
        static void* const function = cuda::find_in_driver(#name, version); \
        return function;                                                    \
      }(),                                                                  \
      __VA_ARGS__)
