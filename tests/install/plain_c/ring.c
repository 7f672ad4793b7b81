// Each PE puts its number into the next PE's variable.
#include <shmem.h>
#include <stdio.h>

static int slot = -1;

int main(void) {
  shmem_init();
  shmem_int_p(&slot, shmem_my_pe(), (shmem_my_pe() + 1) % shmem_n_pes());
  shmem_barrier_all();
  printf("PE %d got %d\n", shmem_my_pe(), slot);
  shmem_finalize();
  return 0;
}
