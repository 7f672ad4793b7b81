// How a kernel of the library honours its Permit.
#pragma once

#include <anyshmem/detail/base/group.hpp>
#include <anyshmem/detail/base/side.hpp>

#include "kernels/permit.hpp"

namespace anyshmem::detail::kernels {

ANYSHMEM_OUTLINE void refuse_replay(Revoked gone) {
  const char* name = "a captured call";
  const ErrorRecord problem{Cause::kStaleGraph, std::uint64_t(gone)};
  if (state().job != nullptr) return report_in_job(*state().job, name, problem);
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  device::trap();  // After finalize nobody reads a report.
#elif !defined(__CUDACC__) && !defined(__HIP__)
  report_fault(nullptr, name, problem);
#endif
}

ANYSHMEM_INLINE Revoked revocation_of(const Permit& permit) {
  if (permit.revoked == nullptr) return Revoked::kNothing;
  if (permit.job_serial != state().job_serial) return Revoked::kJob;
  return Revoked(device::load_relaxed(reinterpret_cast<const std::uint32_t*>(permit.revoked)));
}

/// Reports a permit that does not hold. The grids of a collective leave that to the next round.
ANYSHMEM_INLINE bool holds(const Permit& permit) {
  const Revoked gone = revocation_of(permit);
  if (gone != Revoked::kNothing) refuse_replay(gone);
  return gone == Revoked::kNothing;
}

/// Ends a work-group, which has synchronized.
ANYSHMEM_INLINE void count_finished(const Permit& permit, bool one_gpu = state().one_gpu) {
  if (permit.finished == nullptr || Workgroup::rank() != 0) return;
  device::fence(one_gpu);  // Releases the team's record to the host, which may reuse it.
  device::atomic(AtomicOp::kAdd, permit.finished, 1U);
}

}  // namespace anyshmem::detail::kernels
