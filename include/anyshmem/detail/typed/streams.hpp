// The families of calls on a stream. Each function is one line that forwards to the library.
#pragma once

#include <anyshmem/detail/typed/collectives.hpp>

// What stream 0 means is chosen for each file that is compiled, so these calls are static.
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
#define ANYSHMEM_STREAM (stream == nullptr ? hipStreamPerThread : stream)
#else
#define ANYSHMEM_STREAM stream
#endif

namespace anyshmem::detail::host {

inline void put_signal_on_stream(Call call, void* dest, const void* source, std::size_t bytes,
                                 Signal signal, int pe, void* stream) {
  put_on_stream(call, dest, source, bytes, &signal, pe, stream);
}

inline void signal_on_stream(Call call, AtomicOp op, std::uint64_t* signal, std::uint64_t value,
                             int pe, void* stream) {
  atomic_on_stream(call, signal, {op, 8, false, value, 0}, nullptr, pe, stream);
}

/// As synchronize_members().
inline int members_on_stream(Call call, TeamHandle team, Collective kind, void* stream) {
  if (team == TeamHandle::kInvalid) return 0;
  return (kind == Collective::kBarrier ? barrier_on_stream : sync_on_stream)(call, team, stream);
}

}  // namespace anyshmem::detail::host

// clang-format off
/// `parameters` ends with a comma unless it is empty.
#define ANYSHMEM_ON_STREAM(D, F, L, type, n, result, name, parameters, function, ...) \
  F(D, L##_ON_HOST, D##_STREAM, type, n, static inline result, name, \
      (ANYSHMEM_LIST parameters hipStream_t stream), \
      static_cast<result>(detail::host::function##_on_stream(call, __VA_ARGS__, ANYSHMEM_STREAM)))
#define ANYSHMEM_BYTES_ON_STREAM(D, L, ...) \
  ANYSHMEM_ON_STREAM(D, ANYSHMEM_PLAIN, L, void, , void, __VA_ARGS__)

#define ANYSHMEM_COPY_ON_STREAM(D, L, name, kind, root_parameter, root) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, name, (D##_TEAM team, void* dest, const void* source, \
      std::size_t size, ANYSHMEM_LIST root_parameter), \
      copy_collective, D##_TEAM_OF(team), {detail::Collective::kind, dest, source, size, root})

#define ANYSHMEM_SIGNAL_ON_STREAM(D, L, name, op) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, name, (std::uint64_t* sig_addr, std::uint64_t signal, int pe,), \
      signal, detail::AtomicOp::op, sig_addr, signal, pe)

#define ANYSHMEM_STREAM_CALLS(D, L) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _putmem, (void* dest, const void* source, std::size_t size, int pe,), \
      put, dest, source, size, nullptr, pe) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _getmem, (void* dest, const void* source, std::size_t size, int pe,), \
      get, dest, source, size, pe) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _putmem_signal, (void* dest, const void* source, std::size_t size, \
      std::uint64_t* sig_addr, std::uint64_t signal, int sig_op, int pe,), \
      put_signal, dest, source, size, {sig_addr, signal, D##_SIGNAL_OF(sig_op)}, pe) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _signal_wait_until, \
      (const std::uint64_t* sig_addr, int cmp, std::uint64_t value,), \
      wait, sig_addr, D##_CMP_OF(cmp), value) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _barrier_all, (), barrier, detail::TeamHandle::kWorld) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _sync_all, (), sync, detail::TeamHandle::kWorld) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _barrier, (D##_TEAM team,), \
      members, D##_TEAM_OF(team), detail::Collective::kBarrier) \
  ANYSHMEM_BYTES_ON_STREAM(D, L, _team_sync, (D##_TEAM team,), \
      members, D##_TEAM_OF(team), detail::Collective::kSync) \
  ANYSHMEM_SIGNAL_ON_STREAM(D, L, _signal_set, kSet) ANYSHMEM_SIGNAL_ON_STREAM(D, L, _signal_add, kAdd) \
  ANYSHMEM_PLAIN(D, L##_ON_HOST, D##_STREAM, void, , static inline void, _quiet, (hipStream_t stream), \
      detail::host::quiet_on_stream(call, ANYSHMEM_STREAM)) \
  ANYSHMEM_COPY_ON_STREAM(D, L, _alltoallmem, kAlltoall, (), 0) \
  ANYSHMEM_COPY_ON_STREAM(D, L, _fcollectmem, kFcollect, (), 0) \
  ANYSHMEM_COPY_ON_STREAM(D, L, _broadcastmem, kBroadcast, (int pe_root,), pe_root)

#define ANYSHMEM_REDUCTION_ON_STREAM(D, F, L, type, n, op, name, kind) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, int, name, \
      (D##_TEAM team, type* dest, const type* source, D##_COUNT nreduce,), \
      reduce, D##_TEAM_OF(team), ANYSHMEM_REDUCTION_OF(kind, op))
// clang-format on
