// Point-to-point synchronization and locks.
#include "check.h"

#define WAIT_AND_TEST(T, name)                                                                   \
  TEST(waits_compare_##name) {                                                                   \
    static T word;                                                                               \
    const int holds[][4] = {{SHMEM_CMP_EQ, 0, 1, 0}, {SHMEM_CMP_NE, 1, 0, 1},                    \
                            {SHMEM_CMP_GT, 1, 0, 0}, {SHMEM_CMP_GE, 1, 1, 0},                    \
                            {SHMEM_CMP_LT, 0, 0, 1}, {SHMEM_CMP_LE, 0, 1, 1}};                   \
    shmem_p(&word, (T)5, right);                                                                 \
    shmem_##name##_wait_until(&word, SHMEM_CMP_NE, 0);                                           \
    FOR(c, 6) {                                                                                  \
      FOR(k, 3) EXPECT_EQ(shmem_##name##_test(&word, holds[c][0], (T)(4 + k)), holds[c][1 + k]); \
    }                                                                                            \
    EXPECT_EQ(shmem_test(&word, SHMEM_CMP_GT, (T)-1), (T)5 > (T)-1);                             \
  }
AMO_TYPES(WAIT_AND_TEST)
WAIT_AND_TEST(short, short)
WAIT_AND_TEST(unsigned short, ushort)

TEST(waits_have_their_deprecated_names) {
  static long words[2];
  static int word;
  FOR(i, 2) shmem_long_p(&words[i], 3, right);
  shmem_int_p(&word, 4, right);
  (shmem_wait)(&words[0], 0);
  shmem_long_wait(&words[1], 0);
  shmem_int_wait(&word, 0);
  EXPECT(words[0] == 3 && words[1] == 3 && word == 4);
}

static void count_under_locks(bool by_testing) {
  static long locks[2];
  int* counts = shmem_calloc(2, sizeof(int));
  FOR(round, 20) {
    const int k = round % 2;
    if (by_testing && (round + me) % 3 == 0) {
      while (shmem_test_lock(&locks[k]) != 0) continue;
    } else {
      shmem_set_lock(&locks[k]);
    }
    // Clearing the lock completes the put.
    shmem_int_p(&counts[k], shmem_int_g(&counts[k], 0) + 1, 0);
    shmem_clear_lock(&locks[k]);
  }
  shmem_barrier_all();
  FOR(k, 2) EXPECT_EQ(counts[k], me == 0 ? 10 * n_pes : 0);
  shmem_free(counts);
}

TEST(locks_exclude) { count_under_locks(false); }
TEST(locks_exclude_when_won_by_a_test) { count_under_locks(true); }

TEST(locks_that_are_held_fail_a_test) {
  long* lock = shmem_calloc(1, sizeof(long));
  if (me == 0) shmem_set_lock(lock);
  shmem_barrier_all();
  if (me != 0) EXPECT_EQ(shmem_test_lock(lock), 1);
  shmem_barrier_all();
  if (me == 0) shmem_clear_lock(lock);
  shmem_barrier_all();
  if (me == n_pes - 1) {
    EXPECT_EQ(shmem_test_lock(lock), 0);
    shmem_clear_lock(lock);
  }
  shmem_free(lock);
}

#if HAS_TEAMS
/// Has anyshmem's lock in `pe` got a successor? That is the only sign that a PE has queued.
static bool has_successor(long* lock, int pe) {
  return (shmem_atomic_fetch((uint32_t*)lock + 1, pe) & 0x3fffffff) != 0;
}

TEST(locks_serve_in_order_of_arrival) {
  static long lock;
  static int served;
  // The PEs queue from the last to the first, and the holder waits for all of them.
  const int last = n_pes - 1;
  if (me == last) shmem_set_lock(&lock);
  shmem_barrier_all();
  if (me == last) {
    while (n_pes > 1 && !has_successor(&lock, 1)) continue;
  } else {
    while (me + 2 <= last && !has_successor(&lock, me + 2)) continue;
    shmem_set_lock(&lock);
  }
  EXPECT_EQ(shmem_atomic_fetch_inc(&served, 0), last - me);
  shmem_clear_lock(&lock);
  shmem_barrier_all();
  EXPECT_EQ(lock, 0);
}

#define WAIT_FOR_MANY(T, name)                                                                 \
  TEST(waits_for_many_##name) {                                                                \
    static T words[4];                                                                         \
    const T values[4] = {1, 9, 3, 4};                                                          \
    const int skip_second[4] = {0, 1, 0, 0};                                                   \
    const int skip_all[4] = {1, 1, 1, 1};                                                      \
    size_t found[4] = {0};                                                                     \
    FOR(i, 4) shmem_atomic_set(&words[i], (T)(i + 1), right);                                  \
    EXPECT_EQ(shmem_##name##_wait_until_any(words, 4, NULL, SHMEM_CMP_EQ, 3), 2);              \
    EXPECT_EQ(shmem_wait_until_some(words, 4, found, NULL, SHMEM_CMP_GT, 3), 1);               \
    EXPECT_EQ(found[0], 3);                                                                    \
    shmem_wait_until_all_vector(words, 4, skip_second, SHMEM_CMP_EQ, values);                  \
    shmem_##name##_wait_until_all(words, 4, NULL, SHMEM_CMP_NE, 0);                            \
    EXPECT_EQ(shmem_wait_until_any_vector(words, 4, NULL, SHMEM_CMP_LT, values), 1);           \
    EXPECT_EQ(shmem_wait_until_some_vector(words, 4, found, NULL, SHMEM_CMP_EQ, values), 3);   \
    EXPECT_EQ(shmem_test_all(words, 4, NULL, SHMEM_CMP_GT, 1), 0);                             \
    EXPECT_EQ(shmem_##name##_test_all_vector(words, 4, skip_second, SHMEM_CMP_EQ, values), 1); \
    EXPECT_EQ(shmem_test_any(words, 4, skip_second, SHMEM_CMP_EQ, 2), SIZE_MAX);               \
    EXPECT_EQ(shmem_test_any_vector(words, 4, NULL, SHMEM_CMP_NE, values), 1);                 \
    EXPECT_EQ(shmem_##name##_test_some(words, 4, found, skip_second, SHMEM_CMP_LE, 3), 2);     \
    EXPECT_EQ(shmem_test_some_vector(words, 4, found, NULL, SHMEM_CMP_GT, values), 0);         \
    EXPECT_EQ(shmem_wait_until_any(words, 4, skip_all, SHMEM_CMP_EQ, 0), SIZE_MAX);            \
    EXPECT_EQ(shmem_wait_until_some(words, 0, NULL, NULL, SHMEM_CMP_EQ, 0), 0);                \
    EXPECT_EQ(shmem_test_all(words, 4, skip_all, SHMEM_CMP_EQ, 0), 1);                         \
  }
AMO_TYPES(WAIT_FOR_MANY)
#endif
