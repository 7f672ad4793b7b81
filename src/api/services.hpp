// The operations that only the library's own C interfaces need.
#pragma once

#include <anyshmem/abi/entry_points.hpp>

namespace anyshmem::detail {

/// As realloc, but collective. If it returns null for a size above 0, the old block stands.
void* reallocate(Call call, void* pointer, std::size_t bytes);

namespace host {
/// What a nested init checks. Returns 0 if the running job is the one that `options` asks for.
int confirm_job(Call call, const InitOptions& options);
}  // namespace host

}  // namespace anyshmem::detail
