// The ring in a file with no kernel, which any host compiler can build for any device.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

int main() {
  rocshmem_init();
  auto* slot = static_cast<int*>(rocshmem_malloc(sizeof(int)));
  rocshmem_int_p(slot, rocshmem_my_pe(), (rocshmem_my_pe() + 1) % rocshmem_n_pes());
  rocshmem_barrier_all();
  int got = -1;
  if (hipMemcpy(&got, slot, sizeof got, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  std::printf("PE %d got %d\n", rocshmem_my_pe(), got);
  rocshmem_finalize();
}
