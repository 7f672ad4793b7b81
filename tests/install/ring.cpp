// Each PE's kernel puts its number into the next PE's heap.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

__global__ void pass(int* slot) {
  rocshmem_int_p(slot, rocshmem_my_pe(), (rocshmem_my_pe() + 1) % rocshmem_n_pes());
  rocshmem_quiet();
}

int main() {
  rocshmem_init();
  auto* slot = static_cast<int*>(rocshmem_malloc(sizeof(int)));
#ifdef NO_CHEVRONS
  hipLaunchKernelGGL(pass, 1, 1, 0, nullptr, slot);
#else
  // clang-format off
  pass<<<1, 1>>>(slot);
  // clang-format on
#endif
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  rocshmem_barrier_all();
  std::printf("PE %d got %d\n", rocshmem_my_pe(), rocshmem_int_g(slot, rocshmem_my_pe()));
  rocshmem_free(slot);
  rocshmem_finalize();
}
