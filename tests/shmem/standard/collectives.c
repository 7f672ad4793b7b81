// Collectives on teams.
#include <complex.h>

#include "check.h"

#if HAS_TEAMS
#define WORLD SHMEM_TEAM_WORLD

#define MOVE_IN_TEAM(T, name)                                                      \
  TEST(collectives_move_##name) {                                                  \
    static T source[16];                                                           \
    static T dest[5][3 * kMaxPes];                                                 \
    FOR(i, 16) source[i] = (T)(me * 16 + i);                                       \
    EXPECT_EQ(shmem_##name##_broadcast(WORLD, dest[0], source, 3, n_pes - 1), 0);  \
    FOR(i, 4) EXPECT_EQ(dest[0][i], i < 3 ? (n_pes - 1) * 16 + i : 0);             \
    EXPECT_EQ(shmem_fcollect(WORLD, dest[1], source, 2), 0);                       \
    FOR(i, 2 * n_pes) EXPECT_EQ(dest[1][i], i / 2 * 16 + i % 2);                   \
    EXPECT_EQ(shmem_##name##_collect(WORLD, dest[2], source, me % 2 * 2), 0);      \
    FOR(i, n_pes / 2 * 2) EXPECT_EQ(dest[2][i], (i | 1) * 16 + i % 2);             \
    EXPECT_EQ(shmem_alltoall(WORLD, dest[3], source, 2), 0);                       \
    FOR(i, 2 * n_pes) EXPECT_EQ(dest[3][i], i / 2 * 16 + 2 * me + i % 2);          \
    EXPECT_EQ(shmem_##name##_alltoalls(WORLD, dest[4], source, 3, 2, 1), 0);       \
    FOR(i, 3 * n_pes) EXPECT_EQ(dest[4][i], i % 3 == 0 ? i / 3 * 16 + 2 * me : 0); \
  }
RMA_TYPES(MOVE_IN_TEAM)  // NOLINT(bugprone-integer-division)

// The operands include (T)-1, so that a signed type shows if it is taken for an unsigned one.
#define OPERAND(T, pe, i) ((T)(((pe) + (i)) % 3 == 0 ? -1 : (pe) % 2 + 1))
#define CHECK_FOLD(T, call, members, fold)    \
  FOR(i, 3) source[i] = OPERAND(T, me, i);    \
  EXPECT_EQ(call(WORLD, dest, source, 3), 0); \
  FOR(i, 3) {                                 \
    T a = 0;                                  \
    FOR(pe, members) {                        \
      const T b = OPERAND(T, pe, i);          \
      a = pe == 0 ? b : (T)(fold);            \
    }                                         \
    EXPECT_EQ(dest[i], a);                    \
  }

#define REDUCE_NUMBERS(T, name)                                    \
  TEST(collectives_reduce_and_scan_##name) {                       \
    static T source[3];                                            \
    static T dest[3];                                              \
    CHECK_FOLD(T, shmem_##name##_max_reduce, n_pes, a > b ? a : b) \
    CHECK_FOLD(T, shmem_min_reduce, n_pes, a < b ? a : b)          \
    CHECK_FOLD(T, shmem_sum_reduce, n_pes, a + b)                  \
    CHECK_FOLD(T, shmem_##name##_prod_reduce, n_pes, 1LL * a * b)  \
    CHECK_FOLD(T, shmem_##name##_sum_inscan, me + 1, a + b)        \
    CHECK_FOLD(T, shmem_sum_exscan, me, a + b)                     \
  }
RMA_TYPES(REDUCE_NUMBERS)

#define REDUCE_BITS(T, name)                              \
  TEST(collectives_reduce_bits_##name) {                  \
    static T source[3];                                   \
    static T dest[3];                                     \
    CHECK_FOLD(T, shmem_##name##_and_reduce, n_pes, a& b) \
    CHECK_FOLD(T, shmem_or_reduce, n_pes, a | b)          \
    CHECK_FOLD(T, shmem_xor_reduce, n_pes, a ^ b)         \
  }
BITWISE_AMO_TYPES(REDUCE_BITS)
NARROW_BITWISE_TYPES(REDUCE_BITS)
REDUCE_BITS(size_t, size)

// Long enough for the algorithms of large reductions.
#define REDUCE_WIDE(T, name, unit)                             \
  TEST(collectives_reduce_many_##name) {                       \
    enum { kCount = 1001 };                                    \
    static T source[kCount];                                   \
    static T dest[3][kCount];                                  \
    FOR(i, kCount) source[i] = 1 + (i + me) % 3 * (unit);      \
    shmem_##name##_sum_reduce(WORLD, dest[0], source, kCount); \
    shmem_prod_reduce(WORLD, dest[1], source, kCount);         \
    shmem_sum_inscan(WORLD, dest[2], source, kCount);          \
    FOR(i, kCount) {                                           \
      T sum = 0;                                               \
      T product = 1;                                           \
      FOR(pe, n_pes) {                                         \
        sum += 1 + (i + pe) % 3 * (unit);                      \
        product *= 1 + (i + pe) % 3 * (unit);                  \
        if (pe == me) EXPECT(dest[2][i] == sum);               \
      }                                                        \
      EXPECT(dest[0][i] == sum && dest[1][i] == product);      \
    }                                                          \
  }
REDUCE_WIDE(float complex, complexf, I)
REDUCE_WIDE(double complex, complexd, I)
REDUCE_WIDE(long double, longdouble, 0.5L)
REDUCE_WIDE(unsigned char, uchar, 1)

TEST(collectives_scan_in_place_in_a_reversed_team) {
  enum { kCount = 700001 };  // More than one fill of the scratch space.
  shmem_team_t team;
  shmem_team_split_strided(WORLD, n_pes - 1, -1, n_pes, NULL, 0, &team);
  const long rank = shmem_team_my_pe(team);
  long* data = shmem_malloc(kCount * sizeof(long));
  FOR(i, kCount) data[i] = i + rank;
  shmem_long_sum_exscan(team, data, data, kCount);
  int wrong = 0;
  FOR(i, kCount) wrong += data[i] != rank * i + rank * (rank - 1) / 2;
  EXPECT_EQ(wrong, 0);
  shmem_free(data);
  shmem_team_destroy(team);
}

TEST(collectives_move_bytes_back_to_back) {
  enum { kEach = 1501 };
  static unsigned char source[2 * kMaxPes * kEach];
  static unsigned char dest[kMaxPes * kEach];
  FOR(round, 3) {
    int wrong = 0;
    memset(source, me + round, sizeof source);
    shmem_broadcastmem(WORLD, dest, source, kEach, round % n_pes);
    FOR(i, kEach) wrong += dest[i] != round % n_pes + round;
    shmem_fcollectmem(WORLD, dest, source, kEach);
    FOR(i, n_pes * kEach) wrong += dest[i] != i / kEach + round;
    shmem_collectmem(WORLD, dest, source, me == round % n_pes ? kEach : 0);
    FOR(i, kEach) wrong += dest[i] != round % n_pes + round;
    FOR(i, n_pes * kEach) source[i] = (unsigned char)(i + me);
    shmem_alltoallmem(WORLD, dest, source, kEach);
    FOR(i, n_pes * kEach) wrong += dest[i] != (unsigned char)(me * kEach + i % kEach + i / kEach);
    shmem_alltoallsmem(WORLD, dest, source, 1, 2, 50);
    FOR(i, n_pes * 50) wrong += dest[i] != (unsigned char)(2 * (me * 50 + i % 50) + i / 50);
    EXPECT_EQ(wrong, 0);
  }
}

TEST(collectives_collect_from_a_pe_that_has_no_source) {
  static int source[2];
  static int dest[2];
  const bool gives = me == n_pes - 1;
  FOR(i, 2) source[i] = me * 10 + i + 1;
  EXPECT_EQ(shmem_int_collect(WORLD, dest, gives ? source : NULL, gives ? 2 : 0), 0);
  FOR(i, 2) EXPECT_EQ(dest[i], (n_pes - 1) * 10 + i + 1);
}

TEST(collectives_of_nothing_take_null_pointers) {
  EXPECT_EQ(shmem_int_broadcast(WORLD, NULL, NULL, 0, 0), 0);
  EXPECT_EQ(shmem_int_collect(WORLD, NULL, NULL, 0), 0);
  EXPECT_EQ(shmem_int_alltoalls(WORLD, NULL, NULL, 2, 2, 0), 0);
  EXPECT_EQ(shmem_int_sum_reduce(WORLD, NULL, NULL, 0), 0);
  EXPECT_EQ(shmem_int_sum_inscan(WORLD, NULL, NULL, 0), 0);
}
#endif
