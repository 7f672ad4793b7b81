// hello.cpp
#include <cstdio>
#include <rocshmem/rocshmem.hpp>
using namespace rocshmem;

__global__ void greet(int* inbox) {
  const int me = rocshmem_my_pe();
  rocshmem_int_p(inbox, 100 + me, (me + 1) % rocshmem_n_pes());
  rocshmem_int_wait_until(inbox, ROCSHMEM_CMP_NE, 0);
  printf("PE %d received %d\n", me, *inbox);
}

int main() {
  rocshmem_init();
  int* inbox = static_cast<int*>(rocshmem_calloc(1, sizeof(int)));
  greet<<<1, 1>>>(inbox);
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  rocshmem_finalize();
}
