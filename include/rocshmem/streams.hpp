// The calls on a stream.
#pragma once

#include <rocshmem/collectives.hpp>

// What stream 0 means is chosen for each file that is compiled, so these calls are static.
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
#define ANYSHMEM_STREAM (stream == nullptr ? hipStreamPerThread : stream)
#else
#define ANYSHMEM_STREAM stream
#endif

// clang-format off
#define ANYSHMEM_STREAM_CALL(head, name, parameters, function, ...) \
  ANYSHMEM_CALL(head, name##_on_stream, (ANYSHMEM_LIST parameters, hipStream_t stream), \
      detail::host::function##_on_stream(call, __VA_ARGS__, ANYSHMEM_STREAM))

#define ANYSHMEM_STREAM_REDUCTION(P, type, n, op) \
  ANYSHMEM_STREAM_CALL(template <P> static int, n##reduce, \
      (rocshmem_team_t team, type* dest, const type* source, std::size_t nreduce), \
      reduce, team, ANYSHMEM_REDUCTION_OF(kReduce, op))
#define ANYSHMEM_STREAM_ARITHMETIC(...) ANYSHMEM_ARITHMETIC(ANYSHMEM_STREAM_REDUCTION, __VA_ARGS__)
#define ANYSHMEM_STREAM_BITWISE(...) ANYSHMEM_BITWISE(ANYSHMEM_STREAM_REDUCTION, __VA_ARGS__)

namespace anyshmem::rocshmem_names {

ANYSHMEM_STREAM_CALL(static inline void, putmem,
    (void* dest, const void* source, std::size_t size, int pe),
    put, dest, source, size, nullptr, pe)
ANYSHMEM_STREAM_CALL(static inline void, getmem,
    (void* dest, const void* source, std::size_t size, int pe), get, dest, source, size, pe)
static inline void rocshmem_putmem_signal_on_stream(void* dest, const void* source, std::size_t size,
    std::uint64_t* sig_addr, std::uint64_t signal, int sig_op, int pe, hipStream_t stream) {
  const detail::Signal update{sig_addr, signal, sig_op};
  detail::host::put_on_stream({__func__}, dest, source, size, &update, pe, ANYSHMEM_STREAM);
}
ANYSHMEM_STREAM_CALL(static inline void, signal_wait_until,
    (const std::uint64_t* sig_addr, int cmp, std::uint64_t value), wait, sig_addr, cmp, value)

ANYSHMEM_CALL(static inline void, barrier_all_on_stream, (hipStream_t stream),
    detail::host::barrier_on_stream(call, ROCSHMEM_TEAM_WORLD, ANYSHMEM_STREAM))
ANYSHMEM_STREAM_CALL(static inline void, alltoallmem,
    (rocshmem_team_t team, void* dest, const void* source, std::size_t size),
    copy_collective, team, {detail::Collective::kAlltoall, dest, source, size})
ANYSHMEM_STREAM_CALL(static inline void, fcollectmem,
    (rocshmem_team_t team, void* dest, const void* source, std::size_t size),
    copy_collective, team, {detail::Collective::kFcollect, dest, source, size})
ANYSHMEM_STREAM_CALL(static inline void, broadcastmem,
    (rocshmem_team_t team, void* dest, const void* source, std::size_t size, int pe_root),
    copy_collective, team, {detail::Collective::kBroadcast, dest, source, size, pe_root})
ANYSHMEM_REDUCTION_TYPES(ANYSHMEM_STREAM_ARITHMETIC)
ANYSHMEM_INTEGER_REDUCTION_TYPES(ANYSHMEM_STREAM_BITWISE)

}  // namespace anyshmem::rocshmem_names
// clang-format on
