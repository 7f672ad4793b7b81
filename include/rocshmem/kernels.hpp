// Kernels that make one call, for a launch of one work-group. They are templates, so that only the
// programs that launch one compile it.
#pragma once

#include <rocshmem/names.hpp>

namespace anyshmem::detail {
/// T, in a form that puts off the instantiation of whatever takes it.
template <class T, class On>
using Dependent = std::conditional_t<std::is_void_v<On>, On, T>;
}  // namespace anyshmem::detail

// clang-format off
#define ANYSHMEM_ROC_KERNEL(name, parameters, ...) \
  template <class G = detail::Workgroup> __global__ void rocshmem_##name##_kernel parameters { \
    const detail::Call call{__func__}; __VA_ARGS__; }
#define ANYSHMEM_ROC_SYNC_KERNEL(name, parameters, team, kind) \
  ANYSHMEM_ROC_KERNEL(name, parameters, detail::synchronize(G{}, call, team, detail::Collective::kind))
#define ANYSHMEM_ROC_SIGNAL_KERNEL(name, op) \
  ANYSHMEM_ROC_KERNEL(name, (std::uint64_t* sig_addr, std::uint64_t signal, int pe), if (G::rank() == 0) \
      detail::atomic(detail::Dependent<detail::Thread, G>{}, call, sig_addr, {detail::AtomicOp::op, 8, false, signal, 0}, pe))

namespace anyshmem::rocshmem_names {

ANYSHMEM_ROC_SYNC_KERNEL(barrier_all, (), detail::TeamHandle::kWorld, kBarrier)
ANYSHMEM_ROC_SYNC_KERNEL(sync_all, (), detail::TeamHandle::kWorld, kSync)
ANYSHMEM_ROC_SYNC_KERNEL(barrier, (rocshmem_team_t team), ANYSHMEM_ROC_TEAM_OF(team), kBarrier)
ANYSHMEM_ROC_SYNC_KERNEL(team_sync, (rocshmem_team_t team), ANYSHMEM_ROC_TEAM_OF(team), kSync)
ANYSHMEM_ROC_KERNEL(quiet, (), if (G::rank() == 0) detail::quiet(detail::Dependent<detail::Thread, G>{}, call))

ANYSHMEM_ROC_KERNEL(putmem, (void* dest, const void* source, std::size_t nelems, int pe),
    detail::put(G{}, call, dest, source, nelems, pe, detail::Completion::kBlocking))
ANYSHMEM_ROC_KERNEL(getmem, (void* dest, const void* source, std::size_t nelems, int pe),
    detail::get(G{}, call, dest, source, nelems, pe, detail::Completion::kBlocking))
ANYSHMEM_ROC_KERNEL(putmem_signal, (void* dest, const void* source, std::size_t nelems,
    std::uint64_t* sig_addr, std::uint64_t signal, int sig_op, int pe),
    detail::put_signal(G{}, call, dest, source, nelems, {sig_addr, signal, sig_op}, pe,
                       detail::Completion::kBlocking))
ANYSHMEM_ROC_SIGNAL_KERNEL(signal_add, kAdd)
ANYSHMEM_ROC_SIGNAL_KERNEL(signal_set, kSet)
ANYSHMEM_ROC_KERNEL(signal_wait_until, (std::uint64_t* sig_addr, int cmp, std::uint64_t cmp_value),
    if (G::rank() == 0) detail::wait_until(detail::Dependent<detail::Thread, G>{}, call, sig_addr, cmp, cmp_value))

ANYSHMEM_ROC_KERNEL(alltoallmem, (rocshmem_team_t team, void* dest, const void* source, std::size_t size),
    detail::copy_collective(G{}, call, ANYSHMEM_ROC_TEAM_OF(team), {detail::Collective::kAlltoall, dest, source, size}))
ANYSHMEM_ROC_KERNEL(broadcastmem,
    (rocshmem_team_t team, void* dest, const void* source, std::size_t nelems, int pe_root),
    detail::copy_collective(G{}, call, ANYSHMEM_ROC_TEAM_OF(team),
                            {detail::Collective::kBroadcast, dest, source, nelems, pe_root}))

template <class T, ROCSHMEM_OP kOp>
__global__ void rocshmem_reduce_on_stream_kernel(rocshmem_team_t team, T* dest, const T* source, int nreduce) {
  static_assert(kOp != ROCSHMEM_REPLACE, "ROCSHMEM_REPLACE is no reduction");
  detail::reduce(detail::Workgroup{}, {__func__}, ANYSHMEM_ROC_TEAM_OF(team),
      detail::reduction<T>(detail::Collective::kReduce, detail::Reduction(kOp), dest, source, nreduce));
}

}  // namespace anyshmem::rocshmem_names
// clang-format on
