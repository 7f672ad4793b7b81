// Heap operations that only the standard's interface needs.
#pragma once

#include <anyshmem/core/state.hpp>

namespace anyshmem::detail {

/// As realloc, but collective. If it returns null for a size above 0, the old block stands.
void* reallocate(Call call, void* pointer, std::size_t bytes);

/// Collective. Moves whole pages of the process into a new allocation, and maps them back where
/// they were, until finalize. Returns the allocation, or null. The heap must be in host memory.
std::byte* adopt(Call call, void* pages, std::size_t bytes);

}  // namespace anyshmem::detail
