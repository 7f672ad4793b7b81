// What every call on a stream does before it launches.
#pragma once

#include "api/entry.hpp"
#include "kernels/kernels.hpp"

namespace anyshmem::detail {

template <class Body>
int on_stream(Call call, Body body) {
  const auto launch = [&] {
    const auto current = runtime().platform().make_current();
    body();
    return 0;
  };
  return in_job(call, launch, 1);
}

inline void require_reachable(const char* name, const void* array, std::size_t bytes) {
  if (array == nullptr || bytes == 0 || runtime().platform().kernels_reach(array)) return;
  throw Error(name, ", at ", array,
              ", is pageable host memory, which the GPU cannot reach; use memory of the GPU, or "
              "pinned memory");
}

inline StreamCall queue_on(void* stream, const Captures::Used& used) {
  const Revoked* word =
      kernels::is_capturing(stream) ? runtime().captures().word_for(used) : nullptr;
  return {stream, {word, nullptr, state().job_serial}};
}

inline Team* device_record(const Team& host) {
  return pointer_to<Team>(std::uint64_t(host.handle) & kRecordBits);
}

}  // namespace anyshmem::detail
