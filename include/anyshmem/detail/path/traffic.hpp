// Lets a test count the bytes that large collectives move by loads and stores. The code of a GPU
// has none of this.
#pragma once

#include <anyshmem/detail/base/side.hpp>

namespace anyshmem::detail {

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)

ANYSHMEM_INLINE void note_access(AccessKind /*access*/, const void* /*at*/, std::size_t /*bytes*/) {
}

#else

ANYSHMEM_INLINE void note_access(AccessKind access, const void* at, std::size_t bytes) {
  if (__builtin_expect(access_observer != nullptr, 0)) access_observer(access, at, bytes);
}

#endif

}  // namespace anyshmem::detail
