// The interpreter of scripts. One body serves the host and kernels.
#include "support/step.hpp"

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include <chrono>
#include <thread>

#include "support/memory.hpp"

// A GPU's compiler reads this file once for each side, and each pass may name only its own calls.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define ON_HOST(...) static_cast<void>(0)
#define ON_DEVICE(...) __VA_ARGS__
#elif defined(__CUDACC__) || defined(__HIPCC__)
#define ON_HOST(...) __VA_ARGS__
#define ON_DEVICE(...) static_cast<void>(0)
#else
#define ON_HOST(...) __VA_ARGS__
#define ON_DEVICE(...) __VA_ARGS__
#endif

// Calls the form of a name that belongs to the caller's scope.
#define SCOPED(name, ...)                             \
  if constexpr (kScope == Scope::kWave) {             \
    ON_DEVICE(name##_wave(__VA_ARGS__));              \
  } else if constexpr (kScope == Scope::kWorkGroup) { \
    ON_DEVICE(name##_wg(__VA_ARGS__));                \
  } else {                                            \
    name(__VA_ARGS__);                                \
  }

#define OUTLINED __host__ __device__ __attribute__((noinline))

namespace anyshmem::test {
namespace {

struct alignas(kGranule) Granule {
  std::uint8_t bytes[kGranule];  // NOLINT(modernize-avoid-c-arrays)
};

/// Copies the granules of local memory at `address` that fall to this thread.
[[maybe_unused]] __device__ void copy_share(std::uint8_t* dest, const std::uint8_t* source,
                                            std::size_t size, const void* address) {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  const std::uintptr_t end = first + size;
  const std::size_t lap = kGranule * blockDim.x;
  for (std::uintptr_t at = first / lap * lap + kGranule * threadIdx.x; at < end; at += lap) {
    if (at >= first && at + kGranule <= end) {
      *reinterpret_cast<Granule*>(dest + (at - first)) =
          *reinterpret_cast<const Granule*>(source + (at - first));
      continue;
    }
    for (std::uintptr_t i = at < first ? first : at; i < at + kGranule && i < end; ++i) {
      dest[i - first] = source[i - first];
    }
  }
}

__device__ void dawdle() {
  for (const auto start = clock64(); clock64() - start < 2'000'000;) {
  }
}

__global__ void dawdle_kernel() { dawdle(); }

template <Scope kScope>
struct Interpreter {
  static constexpr bool kOnHost = kScope == Scope::kHost;

  std::uint8_t* data;
  rocshmem_ctx_t* own_ctx;
  rocshmem_ctx_t ctx;

  OUTLINED void local(const Step& s) const {
    const bool store = s.call == Call::kStore;
    std::uint8_t* dest = store ? static_cast<std::uint8_t*>(s.dest) : data + s.data_offset;
    const auto* source = store ? data + s.data_offset : static_cast<const std::uint8_t*>(s.source);
    if constexpr (kOnHost) {
      ON_HOST(copy(dest, source, s.count));
    } else {
      ON_DEVICE(copy_share(dest, source, s.count, store ? dest : source));
    }
  }

  OUTLINED void transfer(const Step& s) const {
    switch (s.call) {
      case Call::kPut: SCOPED(rocshmem_ctx_putmem, ctx, s.dest, s.source, s.count, s.pe) break;
      case Call::kGet: SCOPED(rocshmem_ctx_getmem, ctx, s.dest, s.source, s.count, s.pe) break;
      case Call::kPutNbi:
        SCOPED(rocshmem_ctx_putmem_nbi, ctx, s.dest, s.source, s.count, s.pe) break;
      case Call::kGetNbi:
        SCOPED(rocshmem_ctx_getmem_nbi, ctx, s.dest, s.source, s.count, s.pe) break;
      case Call::kPutSignal:
        SCOPED(rocshmem_ctx_putmem_signal, ctx, s.dest, s.source, s.count, s.word, s.value,
               s.signal_op, s.pe)
        break;
      default:
        SCOPED(rocshmem_ctx_putmem_signal_nbi, ctx, s.dest, s.source, s.count, s.word, s.value,
               s.signal_op, s.pe)
    }
  }

  OUTLINED void alone(const Step& s) const {
    switch (s.call) {
      case Call::kP: rocshmem_ctx_p<std::uint64_t>(ctx, s.word, s.value, s.pe); break;
      case Call::kAtomicSet: rocshmem_ctx_uint64_atomic_set(ctx, s.word, s.value, s.pe); break;
      case Call::kAtomicAdd: rocshmem_ctx_uint64_atomic_add(ctx, s.word, s.value, s.pe); break;
      case Call::kFence: rocshmem_ctx_fence(ctx); break;
      case Call::kFencePe: rocshmem_ctx_fence(ctx, s.pe); break;
      case Call::kQuietPe: rocshmem_ctx_pe_quiet(ctx, &s.pe, 1); break;
      default: rocshmem_ctx_quiet(ctx);
    }
  }

  OUTLINED void by_first_thread(const Step& s) const {
    if constexpr (kOnHost) {
      alone(s);
    } else {
      ON_DEVICE(__syncthreads(); if (threadIdx.x == 0) alone(s); __syncthreads());
    }
  }

  OUTLINED void await(const Step& s) const {
    if (s.call == Call::kWaitUntil) {
      rocshmem_uint64_wait_until(s.word, ROCSHMEM_CMP_GE, s.value);
    } else if (s.call == Call::kPollTest) {
      while (rocshmem_uint64_test(s.word, ROCSHMEM_CMP_GE, s.value) == 0) {
      }
    } else {
      for (std::uint64_t seen = 0; seen < s.value;) {
        SCOPED(seen = rocshmem_signal_fetch, s.word)
      }
    }
  }

  OUTLINED void meet(const Step& s) const {
    switch (s.call) {
      case Call::kBarrierAll: SCOPED(rocshmem_barrier_all, ) break;
      case Call::kSyncAll: SCOPED(rocshmem_sync_all, ) break;
      case Call::kBarrier: SCOPED(rocshmem_ctx_barrier, ctx, s.team) break;
      default: SCOPED(rocshmem_ctx_sync, ctx, s.team)
    }
  }

  OUTLINED void exchange(const Step& s) const {
    const auto* table = reinterpret_cast<const std::size_t*>(data + s.data_offset);
    switch (s.call) {
      case Call::kBroadcast:
        SCOPED(rocshmem_ctx_broadcastmem, ctx, s.team, s.dest, s.source, s.count, s.pe) break;
      case Call::kAlltoall:
        SCOPED(rocshmem_ctx_alltoallmem, ctx, s.team, s.dest, s.source, s.count) break;
      case Call::kFcollect:
        SCOPED(rocshmem_ctx_fcollectmem, ctx, s.team, s.dest, s.source, s.count) break;
      default:
        SCOPED(rocshmem_ctx_int_alltoallv, ctx, s.team, static_cast<int*>(s.dest), table,
               table + s.count, static_cast<const int*>(s.source), table + 2 * s.count,
               table + 3 * s.count)
    }
  }

#define OPERANDS(T) s.team, static_cast<T*>(s.dest), static_cast<const T*>(s.source), s.count
  OUTLINED void reduce(const Step& s) const {
    switch (s.reduction) {
#define EVERY_SCOPE(kind, T, name) \
  case Reduction::kind:            \
    SCOPED(rocshmem_ctx_##name##_reduce, ctx, OPERANDS(T)) break;
#define HOST_OR_WORK_GROUP(kind, T, name)                           \
  case Reduction::kind:                                             \
    if constexpr (kOnHost) {                                        \
      ON_HOST(rocshmem_ctx_##name##_reduce(ctx, OPERANDS(T)));      \
    } else if constexpr (kScope == Scope::kWorkGroup) {             \
      ON_DEVICE(rocshmem_ctx_##name##_reduce_wg(ctx, OPERANDS(T))); \
    }                                                               \
    break;
      ANYSHMEM_TEST_REDUCTIONS_OF_EVERY_SCOPE(EVERY_SCOPE)
      ANYSHMEM_TEST_OTHER_REDUCTIONS(HOST_OR_WORK_GROUP)
    }
  }

  OUTLINED void reduce_scatter(const Step& s) const {
      SCOPED(rocshmem_ctx_int_sum_reduce_scatter, ctx, OPERANDS(int))}

  OUTLINED void change_context(const Step& s) {
    const bool create = s.call == Call::kCreateContext;
    if constexpr (kOnHost) {
      ON_HOST(create ? void(rocshmem_team_create_ctx(s.team, 0, own_ctx))
                     : rocshmem_ctx_destroy(*own_ctx));
    } else {
      ON_DEVICE(create ? void(rocshmem_wg_team_create_ctx(s.team, 0, own_ctx))
                       : rocshmem_wg_ctx_destroy(own_ctx));
    }
    ctx = create ? *own_ctx : ROCSHMEM_CTX_DEFAULT;
  }

  __host__ __device__ void perform(const Step& s) {
    if (s.call <= Call::kLoad) return local(s);
    if (s.call == Call::kDawdle) {
      if constexpr (kOnHost) {
        ON_HOST(std::this_thread::sleep_for(std::chrono::milliseconds(2)));
      } else {
        ON_DEVICE(if (threadIdx.x == blockDim.x - 1) dawdle());
      }
      return;
    }
    if (s.call <= Call::kDestroyContext) return change_context(s);
    if (s.call <= Call::kPutSignalNbi) return transfer(s);
    if (s.call <= Call::kQuiet) return by_first_thread(s);
    if (s.call <= Call::kPollSignal) return await(s);
    if (s.call <= Call::kSync) return meet(s);
    if (s.call <= Call::kFcollect) return exchange(s);
    return s.call == Call::kReduce ? reduce(s) : reduce_scatter(s);
  }
};

// A kernel for each scope: the assembler's time grows faster than a kernel's size.
template <Scope kScope>
__global__ void interpret(const Step* steps, std::size_t count, std::uint8_t* data) {
  __shared__ rocshmem_ctx_t own_ctx;
  Interpreter<kScope> interpreter{data, &own_ctx, ROCSHMEM_CTX_DEFAULT};
  for (std::size_t i = 0; i < count; ++i) interpreter.perform(steps[i]);
}

void enqueue_reduction(const Step& s, hipStream_t stream) {
  switch (s.reduction) {
#define ON_STREAM(kind, T, name) \
  case Reduction::kind: rocshmem_##name##_reduce_on_stream(OPERANDS(T), stream); break;
    ANYSHMEM_TEST_REDUCTIONS_OF_EVERY_SCOPE(ON_STREAM)
    ANYSHMEM_TEST_OTHER_REDUCTIONS(ON_STREAM)
  }
}

/// rocSHMEM has no name for this call.
void enqueue_reduce_scatter(const Step& s, hipStream_t stream) {
  const detail::Reduce<int> sum{detail::Collective::kReduceScatter, detail::Reduction::kSum,
                                static_cast<int*>(s.dest), static_cast<const int*>(s.source),
                                s.count};
  detail::host::reduce_on_stream({"reduce_scatter"}, s.team, sum, stream);
}

void enqueue(const Step& s, std::uint8_t* data, hipStream_t stream) {
  switch (s.call) {
    case Call::kStore:
      return check(hipMemcpyAsync(s.dest, data + s.data_offset, s.count, hipMemcpyDefault, stream));
    case Call::kLoad:
      return check(
          hipMemcpyAsync(data + s.data_offset, s.source, s.count, hipMemcpyDefault, stream));
    case Call::kDawdle: hipLaunchKernelGGL(dawdle_kernel, 1, 1, 0, stream); return;
    case Call::kPut: return rocshmem_putmem_on_stream(s.dest, s.source, s.count, s.pe, stream);
    case Call::kGet: return rocshmem_getmem_on_stream(s.dest, s.source, s.count, s.pe, stream);
    case Call::kPutSignal:
      return rocshmem_putmem_signal_on_stream(s.dest, s.source, s.count, s.word, s.value,
                                              s.signal_op, s.pe, stream);
    case Call::kWaitUntil:
      return rocshmem_signal_wait_until_on_stream(s.word, ROCSHMEM_CMP_GE, s.value, stream);
    case Call::kBarrierAll: return rocshmem_barrier_all_on_stream(stream);
    case Call::kBroadcast:
      return rocshmem_broadcastmem_on_stream(s.team, s.dest, s.source, s.count, s.pe, stream);
    case Call::kAlltoall:
      return rocshmem_alltoallmem_on_stream(s.team, s.dest, s.source, s.count, stream);
    case Call::kFcollect:
      return rocshmem_fcollectmem_on_stream(s.team, s.dest, s.source, s.count, stream);
    case Call::kReduce: return enqueue_reduction(s, stream);
    case Call::kReduceScatter: return enqueue_reduce_scatter(s, stream);
    default: throw std::invalid_argument("the script has a call with no form for streams");
  }
}

}  // namespace

void perform_on_host(const std::vector<Step>& steps, std::uint8_t* data) {
  rocshmem_ctx_t own_ctx = ROCSHMEM_CTX_INVALID;
  Interpreter<Scope::kHost> interpreter{data, &own_ctx, ROCSHMEM_CTX_DEFAULT};
  for (const Step& step : steps) interpreter.perform(step);
}

void perform_on_stream(const std::vector<Step>& steps, std::uint8_t* data, hipStream_t stream) {
  for (const Step& step : steps) enqueue(step, data, stream);
  check(hipGetLastError());
}

void perform_in_kernel(Group group, const Step* steps, std::size_t count, std::uint8_t* data,
                       hipStream_t stream) {
  const auto kernel = group.scope == Scope::kThread ? interpret<Scope::kThread>
                      : group.scope == Scope::kWave ? interpret<Scope::kWave>
                                                    : interpret<Scope::kWorkGroup>;
  hipLaunchKernelGGL(kernel, 1, group.threads, 0, stream, steps, count, data);
  check(hipGetLastError());
}

}  // namespace anyshmem::test
