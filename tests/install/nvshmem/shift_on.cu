#include <nvshmem.h>
#include <nvshmemx.h>

__device__ void shift_on(int* dest, const int* source, size_t count) {
  nvshmemx_int_put_block(dest, source, count, (nvshmem_my_pe() + 1) % nvshmem_n_pes());
  nvshmemx_barrier_all_block();
}
