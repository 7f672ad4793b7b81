// The program whose compile and link time is compared: a put, a barrier and a reduction.

#include <hip/hip_runtime.h>
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

__global__ void shift_and_sum(float* data, int count) {
  const int next = (rocshmem_my_pe() + 1) % rocshmem_n_pes();
  rocshmem_putmem_nbi_wg(data + count, data, count * sizeof(float), next);
  rocshmem_barrier_all_wg();
  rocshmem_ctx_float_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, data, data + count,
                                   count);
}

int main() {
  constexpr int kCount = 1024;
  rocshmem_init();
  auto* data = static_cast<float*>(rocshmem_malloc(2 * sizeof(float) * kCount));
  shift_and_sum<<<1, 256>>>(data, kCount);
  const hipError_t result = hipDeviceSynchronize();
  rocshmem_free(data);
  rocshmem_finalize();
  return result == hipSuccess ? 0 : 1;
}
