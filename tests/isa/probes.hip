// Small kernels whose instructions isa_test.py reads. None is ever run.
//
// The test tells accesses apart by their widths. Data is written as one byte and read as two, and
// a flag or a signal has eight.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;          // NOLINT(google-build-using-namespace): as programs do.
using namespace anyshmem::detail;  // NOLINT(google-build-using-namespace)

#define PROBE extern "C" __global__ void

namespace {

__device__ void write_data(char* data) { data[threadIdx.x] = 1; }
__device__ void read_data(char* data) {
  auto* pairs = reinterpret_cast<std::uint16_t*>(data);
  pairs[threadIdx.x + 1] = pairs[threadIdx.x];
}

/// Lets the compiler drop the paths of an unmapped peer, and the other scope's fences. It does so
/// reliably only when it is told exact values.
__device__ __forceinline__ void assume_mapped(int pe, bool one_gpu) {
  const State& known = state();
  const std::uint8_t scope = bit_cast<std::uint8_t>(known.one_gpu);
  __builtin_assume(known.n_near == kNearPes);
  __builtin_assume(known.peer_offsets[pe] == 4096);
  __builtin_assume(scope == std::uint8_t{one_gpu});
}

}  // namespace

#define ACCESSES(bytes, Word)                                                                \
  PROBE load_relaxed_##bytes(const Word* at, Word* out) { *out = device::load_relaxed(at); } \
  PROBE store_relaxed_##bytes(Word* at, Word word) { device::store_relaxed(at, word); }      \
  PROBE load_acquire_##bytes(const Word* at, char* data) {                                   \
    if (device::load_acquire(at) != 0) read_data(data);                                      \
  }
ACCESSES(1, std::uint8_t)
ACCESSES(2, std::uint16_t)
ACCESSES(4, std::uint32_t)
ACCESSES(8, std::uint64_t)

PROBE store_pair(std::uint64_t* at, std::uint64_t first, std::uint64_t second) {
  device::store_pair(at, first, second);
}
PROBE load_fresh(const Vector* at, Vector* out) { *out = device::load_fresh(at); }

// A known operand is what lets a compiler put one atomic in the place of another.
#define ATOMIC(name, op, bytes, Word)                                             \
  PROBE atomic_##name##_##bytes(Word* at, Word operand, char* data) {             \
    if (device::atomic(AtomicOp::op, at, operand, Word{7}) != 0) read_data(data); \
  }                                                                               \
  PROBE atomic_##name##_##bytes##_of_zero(Word* at) { device::atomic(AtomicOp::op, at, Word{0}); }
#define ATOMICS(name, op) ATOMIC(name, op, 4, std::uint32_t) ATOMIC(name, op, 8, std::uint64_t)
ATOMICS(fetch, kFetch)
ATOMICS(set, kSet)
ATOMICS(swap, kSwap)
ATOMICS(compare_swap, kCompareSwap)
ATOMICS(add, kAdd)
ATOMICS(and, kAnd)
ATOMICS(or, kOr)
ATOMICS(xor, kXor)

PROBE lanes(unsigned* out) { *out = device::wave_size(); }
PROBE now(std::uint64_t* out) { *out = device::now_ns(); }

// The branch leaves nothing pending at the fence, which tempts a compiler to drop its waits.
#define FENCE(name, scope, one_gpu)                       \
  PROBE name##_##scope(char* data, std::uint64_t* flag) { \
    write_data(data);                                     \
    if (device::load_relaxed(flag) == 0) return;          \
    device::name(one_gpu);                                \
    read_data(data);                                      \
  }

#define OPERATION(name, scope, one_gpu, ...)                                                \
  PROBE name##_##scope([[maybe_unused]] char* data, [[maybe_unused]] std::uint64_t* flag) { \
    const int pe = 0;                                                                       \
    assume_mapped(pe, one_gpu);                                                             \
    __VA_ARGS__;                                                                            \
  }

#define GROUP_OPERATIONS(group, scope, one_gpu)                                                 \
  OPERATION(put_signal_set##group, scope, one_gpu,                                              \
            rocshmem_putmem_signal##group(data, data + 1, 1, flag, 1, ROCSHMEM_SIGNAL_SET, pe)) \
  OPERATION(put_signal_add##group, scope, one_gpu,                                              \
            rocshmem_putmem_signal##group(data, data + 1, 1, flag, 1, ROCSHMEM_SIGNAL_ADD, pe)) \
  OPERATION(barrier##group, scope, one_gpu, write_data(data), rocshmem_barrier_all##group(),    \
            read_data(data))

#define AT_SCOPE(scope, one_gpu)                                                                \
  FENCE(fence, scope, one_gpu)                                                                  \
  FENCE(fence_all, scope, one_gpu)                                                              \
  OPERATION(put_fence_put, scope, one_gpu, rocshmem_char_p(data, 1, pe), rocshmem_fence(),      \
            rocshmem_ulong_p(flag, 1, pe))                                                      \
  OPERATION(put_fence_pe_put, scope, one_gpu, rocshmem_char_p(data, 1, pe), rocshmem_fence(pe), \
            rocshmem_ulong_p(flag, 1, pe))                                                      \
  OPERATION(put_quiet_get, scope, one_gpu, rocshmem_char_p(data, 1, pe), rocshmem_quiet(),      \
            *flag = rocshmem_ulong_g(flag, pe))                                                 \
  OPERATION(put_pe_quiet_get, scope, one_gpu, rocshmem_char_p(data, 1, pe),                     \
            rocshmem_pe_quiet(&pe, 1), *flag = rocshmem_ulong_g(flag, pe))                      \
  GROUP_OPERATIONS(, scope, one_gpu)                                                            \
  GROUP_OPERATIONS(_wave, scope, one_gpu)                                                       \
  GROUP_OPERATIONS(_wg, scope, one_gpu)
AT_SCOPE(gpu, true)
AT_SCOPE(system, false)

PROBE wait_for_flag(char* data, const std::uint64_t* flag) {
  rocshmem_ulong_wait_until(flag, ROCSHMEM_CMP_NE, 0);
  read_data(data);
}
PROBE test_flag(char* data, const std::uint64_t* flag) {
  if (rocshmem_ulong_test(flag, ROCSHMEM_CMP_NE, 0) != 0) read_data(data);
}
PROBE get_synchronized(const std::uint64_t* from, std::uint64_t* out) {
  assume_mapped(0, false);
  *out = get_value<std::uint64_t, Reading::kSynchronized>({"g"}, from, 0);
}
PROBE fetch_add_ignored(std::uint64_t* at, std::uint64_t value, int pe) {
  rocshmem_uint64_atomic_fetch_add(at, value, pe);
}
PROBE get(char* to, const char* from, std::size_t bytes, int pe) {
  rocshmem_getmem_wg(to, from, bytes, pe);
}
