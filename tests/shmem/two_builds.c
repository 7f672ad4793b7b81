// Built twice for one job. VARIANT orders the variables, and SPARE sizes them.
#include <shmem.h>
#include <string.h>

#include "../support/require.h"

char spare[SPARE];
#if VARIANT == 0
long wanted = 1, bystander = 1;
#else
long bystander = 1, wanted = 1;
#endif
static long sync_array[SHMEM_SYNC_SIZE];

static void use_the_heap(void) {
  long* word = shmem_calloc(2, sizeof *word);
  shmem_long_put(word, &wanted, 1, 1 - shmem_my_pe());
  shmem_barrier_all();
  shmem_long_sum_to_all(word + 1, word, 1, 0, 0, 2, NULL, sync_array);
  REQUIRE(word[1] == 2 && shmem_addr_accessible(word, 0) && shmem_addr_accessible(word, 1));
  const int other = 1 - shmem_my_pe();
  REQUIRE(shmem_pe_accessible(shmem_my_pe()) && !shmem_pe_accessible(other));
  REQUIRE(!shmem_addr_accessible(&wanted, other) && shmem_ptr(&wanted, other) == NULL);
}

static void use_a_variable(void) {
  shmem_long_p(&wanted, 2, 1 - shmem_my_pe());
  shmem_barrier_all();
  REQUIRE(wanted == 2 && bystander == 1);
}

int main(int argc, char** argv) {
  shmem_init();
  argc > 1 && strcmp(argv[1], "variable") == 0 ? use_a_variable() : use_the_heap();
  shmem_finalize();
  return 0;
}
