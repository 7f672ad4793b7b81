// The program whose compile and link time is compared: a put, a barrier and a reduction.

#include <nvshmem.h>
#include <nvshmemx.h>

__global__ void shift_and_sum(float* data, int count) {
  const int next = (nvshmem_my_pe() + 1) % nvshmem_n_pes();
  nvshmemx_putmem_nbi_block(data + count, data, count * sizeof(float), next);
  nvshmemx_barrier_all_block();
  nvshmemx_float_sum_reduce_block(NVSHMEM_TEAM_WORLD, data, data + count, count);
}

int main() {
  constexpr int kCount = 1024;
  nvshmem_init();
  auto* data = static_cast<float*>(nvshmem_malloc(2 * sizeof(float) * kCount));
  shift_and_sum<<<1, 256>>>(data, kCount);
  const cudaError_t result = cudaDeviceSynchronize();
  nvshmem_free(data);
  nvshmem_finalize();
  return result == cudaSuccess ? 0 : 1;
}
