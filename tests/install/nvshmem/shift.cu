// A ring as NVSHMEM's clients write it: init before the choice of GPU, and a kernel of 1024
// threads that may call into another file, whose registers nvlink then checks.
#include <nvshmem.h>
#include <nvshmemx.h>

constexpr int kCount = 4099;

#ifdef ACROSS_FILES
__device__ void shift_on(int* dest, const int* source, size_t count);
#else
#include "shift_on.cu"
#endif

__global__ void __launch_bounds__(1024) shift(int* dest, int* source) {
  for (unsigned i = threadIdx.x; i < kCount; i += blockDim.x) source[i] = nvshmem_my_pe();
  __syncthreads();
  shift_on(dest, source, kCount);
}

int main() {
  nvshmem_init();
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess) return 1;
  if (cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % gpus) != cudaSuccess) return 1;
  auto* dest = static_cast<int*>(nvshmem_calloc(kCount, sizeof(int)));
  auto* source = static_cast<int*>(nvshmem_calloc(kCount, sizeof(int)));
  void* arguments[] = {static_cast<void*>(&dest), static_cast<void*>(&source)};
  if (nvshmemx_collective_launch((const void*)shift, 1, 1024, arguments, 0, nullptr) != 0) return 1;
  static int got[kCount];
  if (cudaMemcpy(got, dest, sizeof got, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  for (const int value : got) {
    if (value != got[0]) return 1;
  }
  printf("PE %d got %d\n", nvshmem_my_pe(), got[0]);
  nvshmem_finalize();
}
