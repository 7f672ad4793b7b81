// How a grid leaves its last step to one work-group, so that none waits for another.
#pragma once

#include <hip/hip_runtime.h>

#include <anyshmem/detail/base/group.hpp>

namespace anyshmem::detail {

/// Returns true in the last of so many work-groups to finish. They count themselves in `finished`,
/// which is 0 before and afterwards.
ANYSHMEM_DEVICE_INLINE bool finishes_last(std::uint32_t& finished, unsigned groups) {
  __shared__ bool is_last;
  device::sync_group();
  if (groups == 1) return true;
  if (threadIdx.x == 0) {
    device::fence(true);  // Releases the group's stores to the last one, whose fence is wider.
    is_last = atomicAdd(&finished, 1U) == groups - 1;
    if (is_last) device::store_relaxed(&finished, 0U);
  }
  device::sync_group();
  return is_last;
}

}  // namespace anyshmem::detail
