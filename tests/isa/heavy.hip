// Kernels with the calls that need the most registers, by each kind of caller. None is ever run.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;  // NOLINT(google-build-using-namespace): as programs do.

/// The kernel holds so many values of its own across the calls.
constexpr int kHeld = 64;

#define HEAVY(group)                                                                          \
  extern "C" __global__ void heavy##group(rocshmem_ctx_t ctx, rocshmem_team_t team, float* x, \
                                          const float* in, const std::size_t* sizes,          \
                                          std::uint64_t* signal, std::size_t n, int pe) {     \
    float held[kHeld];                                                                        \
    for (int k = 0; k < kHeld; ++k) held[k] = in[threadIdx.x * kHeld + k];                    \
    rocshmem_ctx_float_put_signal##group(ctx, x, in, n, signal, 1, ROCSHMEM_SIGNAL_ADD, pe);  \
    rocshmem_ctx_float_get##group(ctx, x, in, n, pe);                                         \
    rocshmem_ctx_float_sum_reduce##group(ctx, team, x, in, n);                                \
    rocshmem_ctx_float_broadcast##group(ctx, team, x, in, n, pe);                             \
    rocshmem_ctx_float_alltoall##group(ctx, team, x, in, n);                                  \
    rocshmem_ctx_float_alltoallv##group(ctx, team, x, sizes, sizes, in, sizes, sizes);        \
    rocshmem_ctx_uint64_atomic_xor(ctx, signal, rocshmem_signal_fetch##group(signal), pe);    \
    rocshmem_float_wait_until_any(x, n, nullptr, ROCSHMEM_CMP_GT, 0);                         \
    for (int k = 0; k < kHeld; ++k) x[threadIdx.x * kHeld + k] = held[k];                     \
  }
HEAVY()
HEAVY(_wave)
HEAVY(_wg)
