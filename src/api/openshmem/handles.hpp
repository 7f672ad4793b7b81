// Between the C interface's handles and pointers, and the library's.
#pragma once

#include <anyshmem/openshmem/constants.h>

#include <anyshmem/detail/base/check.hpp>

namespace anyshmem::detail::openshmem {

inline TeamHandle unwrap(shmem_team_t team) { return static_cast<TeamHandle>(address_of(team)); }
inline Context unwrap(shmem_ctx_t context) { return static_cast<Context>(address_of(context)); }
inline shmem_team_t wrap(TeamHandle team) {
  return pointer_to<anyshmem_openshmem_team>(static_cast<std::uintptr_t>(team));
}
inline shmem_ctx_t wrap(Context context) {
  return pointer_to<anyshmem_context>(static_cast<std::uintptr_t>(context));
}

/// Fails the call, from outside the library's entry points.
[[gnu::cold]] void fail(Call call, const ErrorRecord& problem);

inline bool check_pointer(Call call, const void* pointer, std::size_t bytes) {
  if (pointer != nullptr || bytes == 0) return true;
  fail(call, {Cause::kNullPointer, bytes});
  return false;
}

/// Stores a result where the program asked for it.
template <class T>
void give_back(Call call, T* place, T result) {
  if (check_pointer(call, place, sizeof(T))) *place = result;
}

}  // namespace anyshmem::detail::openshmem
