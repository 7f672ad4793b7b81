// The bits of a value, for the host and for kernels. The device's keywords must be defined.
#pragma once

namespace anyshmem::detail::compat {

template <class To, class From>
__host__ __device__ inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(to));
  return to;
}

}  // namespace anyshmem::detail::compat
