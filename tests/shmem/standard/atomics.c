// Atomic memory operations. Open MPI 4 has them for the language's own types only.
#include "check.h"

#if HAS_TEAMS
#define STANDARD_TYPES AMO_TYPES
#define OLD_TYPES(X) SIGNED_TYPES(X) X(unsigned long, ulong) X(uint32_t, uint32)
#else
#define STANDARD_TYPES(X) SIGNED_TYPES(X) X(unsigned, uint) X(unsigned long, ulong)
#define OLD_TYPES SIGNED_TYPES
#endif

#define EXTENDED_AMOS(T, name)                                                 \
  TEST(atomics_fetch_set_and_swap_##name) {                                    \
    static T words[3] = {1, 2, 3};                                             \
    EXPECT_EQ(shmem_##name##_atomic_fetch(&words[1], right), 2);               \
    shmem_##name##_atomic_set(&words[1], (T)(me + 0.5), right);                \
    shmem_quiet();                                                             \
    EXPECT_EQ(shmem_atomic_swap(&words[1], (T)-7, right), (T)(me + 0.5));      \
    EXPECT_EQ(shmem_atomic_fetch(SHMEM_CTX_DEFAULT, &words[1], right), (T)-7); \
    EXPECT(words[0] == 1 && words[2] == 3);                                    \
  }
STANDARD_TYPES(EXTENDED_AMOS)
REAL_TYPES(EXTENDED_AMOS)

#define STANDARD_AMOS(T, name)                                            \
  TEST(atomics_count_##name) {                                            \
    static T total;                                                       \
    static T word;                                                        \
    shmem_##name##_atomic_add(&total, 10, 0);                             \
    shmem_ctx_##name##_atomic_inc(SHMEM_CTX_DEFAULT, &total, 0);          \
    EXPECT_EQ(shmem_##name##_atomic_fetch_add(&word, 5, right), 0);       \
    EXPECT_EQ(shmem_atomic_fetch_inc(&word, right), 5);                   \
    EXPECT_EQ(shmem_##name##_atomic_compare_swap(&word, 5, 9, right), 6); \
    EXPECT_EQ(shmem_atomic_compare_swap(&word, 6, (T)-1, right), 6);      \
    shmem_barrier_all();                                                  \
    EXPECT_EQ(word, (T)-1);                                               \
    EXPECT_EQ(total, me == 0 ? 11 * n_pes : 0);                           \
  }
STANDARD_TYPES(STANDARD_AMOS)

#define BITWISE_AMOS(T, name)                                                                     \
  TEST(atomics_on_bits_##name) {                                                                  \
    static T word = 0x0f;                                                                         \
    static T shared[3] = {0xff, 0, 0xf0};                                                         \
    EXPECT_EQ(shmem_##name##_atomic_fetch_and(&word, 0x3c, right), 0x0f);                         \
    EXPECT_EQ(shmem_##name##_atomic_fetch_or(&word, 0x14, right), 0x0c);                          \
    EXPECT_EQ(shmem_##name##_atomic_fetch_xor(&word, 0x11, right), 0x1c);                         \
    shmem_##name##_atomic_and(&shared[0], (T) ~(1 << me), 0);                                     \
    shmem_##name##_atomic_or(&shared[1], (T)(1 << me | 1), 0);                                    \
    shmem_##name##_atomic_xor(&shared[2], (T)(1 << me), 0);                                       \
    shmem_barrier_all();                                                                          \
    const int all = me == 0 ? (1 << n_pes) - 1 : 0;                                               \
    EXPECT_EQ(word, 0x0d);                                                                        \
    EXPECT(shared[0] == (T)(0xff & ~all) && shared[1] == (T)all && shared[2] == (T)(0xf0 ^ all)); \
  }
BITWISE_AMO_TYPES(BITWISE_AMOS)

TEST(atomics_hand_out_each_ticket_once) {
  enum { kEach = 100 };
  static long next;
  static int takers[kMaxPes * kEach];
  FOR(k, kEach) shmem_atomic_inc(&takers[shmem_atomic_fetch_inc(&next, n_pes - 1)], 0);
  shmem_barrier_all();
  FOR(i, n_pes * kEach) EXPECT_EQ(takers[i], me == 0);
}

#define OLD_EXTENDED_AMOS(T, name)                      \
  TEST(atomics_deprecated_fetch_set_and_swap_##name) {  \
    static T word = 4;                                  \
    EXPECT_EQ(shmem_##name##_swap(&word, 6, right), 4); \
    shmem_set(&word, (T)8, right);                      \
    shmem_quiet();                                      \
    EXPECT_EQ(shmem_##name##_fetch(&word, right), 8);   \
  }
OLD_TYPES(OLD_EXTENDED_AMOS)
REAL_TYPES(OLD_EXTENDED_AMOS)

#define OLD_AMOS(T, name)                                   \
  TEST(atomics_deprecated_count_##name) {                   \
    static T word;                                          \
    shmem_##name##_add(&word, 4, right);                    \
    shmem_inc(&word, right);                                \
    shmem_quiet();                                          \
    EXPECT_EQ(shmem_##name##_fadd(&word, 2, right), 5);     \
    EXPECT_EQ(shmem_finc(&word, right), 7);                 \
    EXPECT_EQ(shmem_##name##_cswap(&word, 8, 1, right), 8); \
    EXPECT_EQ(shmem_fetch(&word, right), 1);                \
  }
OLD_TYPES(OLD_AMOS)

#if HAS_TEAMS
#define NONBLOCKING_AMOS(T, name)                                                 \
  TEST(atomics_nonblocking_##name) {                                              \
    static T words[5] = {1, 2, 3, 4, 5};                                          \
    T seen[5] = {0};                                                              \
    shmem_##name##_atomic_fetch_nbi(&seen[0], &words[0], right);                  \
    shmem_atomic_swap_nbi(&seen[1], &words[1], 3, right);                         \
    shmem_##name##_atomic_compare_swap_nbi(&seen[2], &words[2], 3, 5, right);     \
    shmem_atomic_fetch_add_nbi(SHMEM_CTX_DEFAULT, &seen[3], &words[3], 3, right); \
    shmem_##name##_atomic_fetch_inc_nbi(&seen[4], &words[4], right);              \
    shmem_barrier_all();                                                          \
    FOR(i, 5) EXPECT_EQ(seen[i], i + 1);                                          \
    FOR(i, 5) EXPECT_EQ(words[i], i < 4 ? 2 * i + 1 : 6);                         \
  }
AMO_TYPES(NONBLOCKING_AMOS)

#define NONBLOCKING_BITWISE_AMOS(T, name)                                         \
  TEST(atomics_nonblocking_on_bits_##name) {                                      \
    static T words[3] = {6, 6, 6};                                                \
    T seen[3] = {0};                                                              \
    shmem_atomic_fetch_and_nbi(&seen[0], &words[0], 3, right);                    \
    shmem_##name##_atomic_fetch_or_nbi(&seen[1], &words[1], 3, right);            \
    shmem_atomic_fetch_xor_nbi(SHMEM_CTX_DEFAULT, &seen[2], &words[2], 3, right); \
    shmem_barrier_all();                                                          \
    FOR(i, 3) EXPECT_EQ(seen[i], 6);                                              \
    EXPECT(words[0] == 2 && words[1] == 7 && words[2] == 5);                      \
  }
BITWISE_AMO_TYPES(NONBLOCKING_BITWISE_AMOS)

TEST(atomics_add_floats) {
  static float sum = 0.5F;
  static double word = 1.5;
  shmemx_float_atomic_add(&sum, 0.25F, 0);
  EXPECT(shmemx_double_atomic_fetch_add(&word, -4, right) == 1.5);
  shmem_barrier_all();
  EXPECT(word == -2.5 && shmem_float_g(&sum, 0) == 0.5F + 0.25F * (float)shmem_n_pes());
}
#endif
