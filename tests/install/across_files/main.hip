// The ring, with a kernel that has the tightest launch bounds and calls into another file.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

__device__ void pass_on(int* dest, const int* source, std::size_t count);

constexpr int kCount = 4099;

__global__ void __launch_bounds__(1024, 2) pass(int* dest, int* source) {
  for (unsigned i = threadIdx.x; i < kCount; i += blockDim.x) source[i] = rocshmem_my_pe();
  __syncthreads();
  pass_on(dest, source, kCount);
  rocshmem_int_wait_until(dest + kCount - 1, ROCSHMEM_CMP_NE, rocshmem_my_pe());
}

int main() {
  rocshmem_init();
  auto* dest = static_cast<int*>(rocshmem_calloc(kCount, sizeof(int)));
  auto* source = static_cast<int*>(rocshmem_calloc(kCount, sizeof(int)));
  hipLaunchKernelGGL(pass, 1, 1024, 0, nullptr, dest, source);
  if (hipGetLastError() != hipSuccess || hipDeviceSynchronize() != hipSuccess) return 1;
  static int got[kCount];
  if (hipMemcpy(got, dest, sizeof got, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  for (const int value : got) {
    if (value != got[0]) return 1;
  }
  std::printf("PE %d got %d\n", rocshmem_my_pe(), got[0]);
  rocshmem_finalize();
}
