#include <hip/hip_runtime.h>

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

__device__ void pass_on(int* dest, const int* source, std::size_t count) {
  rocshmem_int_put_wg(dest, source, count, (rocshmem_my_pe() + 1) % rocshmem_n_pes());
  rocshmem_barrier_all_wg();
}
