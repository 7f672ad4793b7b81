// What lets a kernel of the library know that the job, the team and the memory of its call still
// exist. A stream runs the kernel later than the call, and a graph at any time.
#pragma once

#include <anyshmem/abi/state.hpp>

namespace anyshmem::detail {

struct Permit {
  /// For a captured call, in the device's memory: 0, or what has since ceased to exist.
  const Revoked* revoked = nullptr;
  /// For a queued call on a team that can be destroyed: where its last round counts itself.
  std::uint32_t* finished = nullptr;
  std::uint32_t job_serial = 0;
};

/// A hipStream_t, and the permit for what is queued on it.
struct StreamCall {
  void* stream;
  Permit permit;

  /// For the rounds of a call that are not its last.
  [[nodiscard]] StreamCall not_last() const {
    return {stream, {permit.revoked, nullptr, permit.job_serial}};
  }
};

}  // namespace anyshmem::detail
