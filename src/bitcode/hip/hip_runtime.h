// The little of CUDA and HIP that the inlined headers use, made of clang's builtins. The bitcode
// therefore needs no vendor's toolkit to be built, and no other library to be linked.
#pragma once

#include <cstdint>

#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define ANYSHMEM_BUILTIN static __attribute__((device, always_inline)) inline

struct ihipStream_t;
using hipStream_t = ihipStream_t*;

/// Printing needs the vendor's library. So a checked call before init traps without its message.
ANYSHMEM_BUILTIN void printf(const char* /*format*/, const char* /*call*/) {}

namespace anyshmem::bitcode {
struct Dimensions {
  unsigned x, y, z;
};
}  // namespace anyshmem::bitcode

#define ANYSHMEM_DIMENSIONS(builtin)                                             \
  (anyshmem::bitcode::Dimensions{unsigned(builtin##x()), unsigned(builtin##y()), \
                                 unsigned(builtin##z())})

#if defined(__HIP__)
#include "amd.h"
#else
#include "nvidia.h"
#endif
