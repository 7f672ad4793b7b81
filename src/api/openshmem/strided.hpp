// Transfers of blocks that lie at regular distances.
#pragma once

#include <anyshmem/detail/typed/operations.hpp>

namespace anyshmem::detail::openshmem {

struct Strided {
  void* dest;
  const void* source;
  std::ptrdiff_t dest_stride;  ///< In elements, as is `block`.
  std::ptrdiff_t source_stride;
  std::size_t block;
  std::size_t n_blocks;
  std::size_t each;  ///< The bytes of an element.
};

void put_strided(Call call, Strided blocks, int pe);
void get_strided(Call call, Strided blocks, int pe);

/// `blocks` describes what one member sends to one other. Returns 0 for success.
int alltoall_strided(Call call, TeamHandle handle, Strided blocks);

}  // namespace anyshmem::detail::openshmem
