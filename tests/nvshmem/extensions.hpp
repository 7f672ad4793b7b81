// Atomics on halves, queue pairs, puts within a PE, and the reduction that locates a maximum.
#pragma once

#include "support.hpp"

namespace test::extensions {

/// Each half of one word is changed while the other is.
static __global__ void update_halves(__half* halves) {
  nvshmemx_half_atomic_add(halves + threadIdx.x % 2, __float2half(float(1 + threadIdx.x % 2)), 0);
  if (threadIdx.x == 0) {
    EXPECT(__half2float(nvshmem_half_atomic_swap(halves + 3, __float2half(2.5F), next())) == 0);
    EXPECT(__half2float(nvshmem_half_atomic_fetch(halves + 3, next())) == 2.5F);
  }
  nvshmemx_quiet_block();
}

inline void halves_change_atomically() {
  const Array<__half> halves(4);
  update_halves<<<1, 32>>>(halves.at());
  nvshmem_half_atomic_set(halves.at(2), __float2half(-1), next());
  nvshmem_fence();
  EXPECT(__half2float(nvshmemx_half_atomic_fetch_add(halves.at(2), __float2half(0.5F), next())) ==
         -1);
  const std::vector<__half> seen = halves.read();
  const float adders = me() == 0 ? 16.0F * float(pes()) : 0;
  EXPECT(__half2float(seen[0]) == adders && __half2float(seen[1]) == 2 * adders);
  EXPECT(__half2float(seen[2]) == -0.5F && __half2float(seen[3]) == 2.5F);
  EXPECT(__half2float(nvshmem_half_atomic_fetch(halves.at(3), next())) == 2.5F);
}

static __global__ void pass_on_queue(long* data, uint64_t* signal, nvshmemx_qp_handle_t queue) {
  nvshmemx_qp_long_put_nbi_warp(data + 1, data, 1, next(), queue);
  nvshmemx_flush_warp();
  if (threadIdx.x == 0) data[0] = -1;
  nvshmemx_qp_fence_warp(next(), &queue, 1);
  if (threadIdx.x != 0) return;
  nvshmemx_qp_signal_op(signal, 1, NVSHMEM_SIGNAL_SET, next(), queue);
  nvshmemx_qp_quiet(NVSHMEMX_PE_ALL, nullptr, 0);
  nvshmem_signal_wait_until(signal, NVSHMEM_CMP_NE, 0);
  EXPECT(data[1] == previous() + 7);
}

inline void queue_pairs_carry_the_ordinary_calls() {
  nvshmemx_qp_handle_t* queues = nullptr;
  EXPECT(nvshmemx_qp_create(2, &queues) == 0 && queues[0] != queues[1]);
  const Array<long> data({me() + 7L, 0L});
  const Array<uint64_t> signal(1);
  pass_on_queue<<<1, 32>>>(data.at(), signal.at(), queues[1]);
  finish();
  free(queues);
}

static __global__ void copy_within_pe(int* local) {
  nvshmemx_int_put_nbi_block(local + 1, local, 1, me());
  nvshmemx_quiet_block();
  if (threadIdx.x == 0) nvshmem_int_p(local + 2, nvshmem_int_g(local + 1, me()) + 1, me());
  EXPECT(nvshmem_ptr(local, next()) == nullptr);
}

/// NVIDIA's Jacobi solver counts on this.
inline void a_pe_reaches_all_its_own_memory() {
  std::vector<int> values{5, 0, 0};
  int* local = nullptr;
  EXPECT(cudaMalloc(&local, 3 * sizeof(int)) == cudaSuccess);
  EXPECT(cudaMemcpy(local, values.data(), 3 * sizeof(int), cudaMemcpyDefault) == cudaSuccess);
  copy_within_pe<<<1, 32>>>(local);
  EXPECT(cudaMemcpy(values.data(), local, 3 * sizeof(int), cudaMemcpyDefault) == cudaSuccess);
  EXPECT(values == std::vector<int>{5, 5, 6} && nvshmem_ptr(local, me()) == nullptr);
  EXPECT(cudaFree(local) == cudaSuccess);
}

static __global__ void find_largest(double2* dest, const double2* source, int n) {
  EXPECT(nvshmemx_double2_maxloc_reduce_block(NVSHMEM_TEAM_WORLD, dest, source, n) == 0);
}

inline void a_maximum_keeps_its_location() {
  for (const int n : {1, 2000}) {
    std::vector<double2> ours(n);
    for (int i = 0; i < n; ++i) ours[i] = {-1.0 - (me() + i + 1) % pes(), double(me())};
    const Array<double2> source(ours);
    const Array<double2> dest(n);
    find_largest<<<1, 64>>>(dest.at(), source.at(), n);
    const std::vector<double2> found = dest.read();
    for (int i = 0; i < n; ++i) EXPECT(found[i].x == -1 && (int(found[i].y) + i + 1) % pes() == 0);
  }
}

}  // namespace test::extensions
