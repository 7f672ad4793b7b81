// Memory management, and the variables that are symmetric without it.
#include "check.h"

static void expect_symmetric(int* object) {
  EXPECT(object != NULL);
  shmem_int_p(object, me + 7, right);
  shmem_barrier_all();
  EXPECT_EQ(*object, left + 7);
}

TEST(memory_is_zeroed_by_calloc) {
  void* dirty = shmem_malloc(4000);
  memset(dirty, 0xff, 4000);
  shmem_free(dirty);
  int* clean = shmem_calloc(1000, sizeof(int));
  FOR(i, 1000) EXPECT_EQ(clean[i], 0);
  shmem_barrier_all();
  expect_symmetric(clean + 999);
  shmem_free(clean);
}

TEST(memory_is_aligned) {
  for (size_t alignment = sizeof(void*); alignment <= 4096; alignment *= 8) {
    int* aligned = shmem_align(alignment, 100);
    EXPECT_EQ((uintptr_t)aligned % alignment, 0);
    expect_symmetric(aligned);
    shmem_free(aligned);
  }
}

TEST(memory_keeps_its_contents_through_realloc) {
  int* data = shmem_realloc(NULL, 100 * sizeof(int));
  void* obstacle = shmem_malloc(1);
  FOR(i, 100) data[i] = me * 1000 + i;
  data = shmem_realloc(data, 300000 * sizeof(int));
  FOR(i, 100) EXPECT_EQ(shmem_int_g(data + i, right), right * 1000 + i);
  expect_symmetric(data + 299999);
  data = shmem_realloc(data, 10 * sizeof(int));
  FOR(i, 10) EXPECT_EQ(data[i], me * 1000 + i);
  shmem_free(data);
  shmem_free(obstacle);
}

TEST(memory_has_its_deprecated_names) {
  int* plain = shrealloc(shmalloc(8), 800);
  int* aligned = shmemalign(1024, 8);
  expect_symmetric(plain + 199);
  EXPECT_EQ((uintptr_t)aligned % 1024, 0);
  shfree(aligned);
  shfree(plain);
}

int initialized_global[3] = {11, 22, 33};
int zeroed_global[1 << 20];

TEST(memory_of_variables_is_symmetric) {
  static int local_static;
  EXPECT_EQ(shmem_int_g(&initialized_global[1], right), 22);
  EXPECT_EQ(shmem_int_g(&zeroed_global[12345], right), 0);
  expect_symmetric(&initialized_global[2]);
  expect_symmetric(&zeroed_global[(1 << 20) - 1]);
  expect_symmetric(&local_static);
}

#if HAS_TEAMS
TEST(memory_of_constants_is_symmetric) {
  static const int kPrimes[] = {2, 3, 5, 7};
  // The loader writes this one and then protects it.
  static const struct {
    const int* address;
    int number;
  } kRelocated = {kPrimes, 42};
  static int sums[4];
  EXPECT_EQ(shmem_g(&kPrimes[3], right), 7);
  EXPECT_EQ(shmem_g(&kRelocated.number, right), 42);
  shmem_sum_reduce(SHMEM_TEAM_WORLD, sums, kPrimes, 4);
  FOR(i, 4) EXPECT_EQ(sums[i], n_pes * kPrimes[i]);
}

TEST(memory_of_size_zero_is_null_and_needs_no_partner) {
  if (me == 0) {
    EXPECT(shmem_malloc(0) == NULL && shmem_calloc(0, 8) == NULL && shmem_align(8, 0) == NULL);
    EXPECT(shmem_malloc_with_hints(0, 0) == NULL && shmem_realloc(NULL, 0) == NULL);
    shmem_free(NULL);
  }
  int* hinted =
      shmem_malloc_with_hints(64, SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE);
  expect_symmetric(hinted);
  EXPECT(shmem_realloc(hinted, 0) == NULL);
  EXPECT(!shmem_addr_accessible(hinted, me));
}

TEST(memory_survives_a_failed_realloc) {
  int* data = shmem_malloc(sizeof(int));
  *data = me;
  EXPECT(shmem_realloc(data, (size_t)1 << 60) == NULL);
  EXPECT_EQ(shmem_g(data, right), right);
  shmem_free(data);
}
#endif
