// What the calls of <anyshmem/binding.h> share: they turn codes into types, and failures into
// statuses.
#pragma once

#include <anyshmem/binding.h>

#include "api/entry.hpp"

namespace anyshmem::detail::binding {

/// Runs the body of a call that needs a job.
template <class Body>
int status_of(const char* call, Body body) {
  if (Runtime::current == nullptr) return host::refuse({call}, "there is no job; call init first");
  const std::uint64_t refused = failure::calls_refused();
  try {
    body();
  } catch (const std::exception& error) {
    failure::fail_call(call, error);
  }
  if (failure::has_failed()) return ANYSHMEM_JOB_FAILED;
  return failure::calls_refused() == refused ? ANYSHMEM_OK : ANYSHMEM_REFUSED;
}

template <class T>
T& pointee(T* pointer) {
  if (pointer == nullptr) throw Error("a pointer to an argument or a result is null");
  return *pointer;
}

[[noreturn]] inline void reject(const char* argument, int code) {
  throw Error(argument, " is ", code, ", which this call does not take");
}

template <class T>
T decode(const char* argument, int code, std::initializer_list<std::pair<int, T>> meanings) {
  for (const auto& [known, meaning] : meanings) {
    if (known == code) return meaning;
  }
  reject(argument, code);
}

template <class T>
constexpr int kDtype = std::is_same_v<T, Bfloat16> ? ANYSHMEM_BF16
                       : std::is_integral_v<T>     ? std::is_unsigned_v<T> << 8 | sizeof(T) * 8
                                                   : 2 << 8 | sizeof(T) * 8;

/// Calls `visit(T{})` for the one of the types that has this dtype.
template <class... Types, class Visit>
void with_type(int dtype, Visit visit) {
  if (!((dtype == kDtype<Types> && (visit(Types{}), true)) || ...)) reject("dtype", dtype);
}

}  // namespace anyshmem::detail::binding
