// The heap operation that only the standard's interface needs.
#pragma once

#include <anyshmem/abi/state.hpp>

namespace anyshmem::detail {

/// As realloc, but collective. If it returns null for a size above 0, the old block stands.
void* reallocate(Call call, void* pointer, std::size_t bytes);

}  // namespace anyshmem::detail
