// The deprecated collectives, here over the PEs with even numbers.
#include <complex.h>

#include "check.h"

/// The standard wants these ready before a call, and not in use by the one before.
static long work[16][SHMEM_SYNC_SIZE];

static bool enter_set(void) {
  FOR(k, 16) FOR(i, SHMEM_SYNC_SIZE) work[k][i] = SHMEM_SYNC_VALUE;
  shmem_barrier_all();
  return me % 2 == 0;
}

#define SIZE ((n_pes + 1) / 2)
#define RANK (me / 2)
#define SET 0, 1, SIZE

TEST(sets_synchronize) {
  static int landed[2];
  if (!enter_set()) return;
  const int next = (RANK + 1) % SIZE * 2;
  shmem_int_p(&landed[0], 1, next);
  shmem_barrier(SET, work[0]);
  EXPECT_EQ(landed[0], 1);
  shmem_int_p(&landed[1], 2, next);
  shmem_quiet();
  shmem_sync(SET, work[1]);
  EXPECT_EQ(landed[1], 2);
}

#define MOVE_IN_SET(bits)                                                                \
  TEST(sets_move_##bits##_bits) {                                                        \
    static int##bits##_t source[64];                                                     \
    static int##bits##_t dest[5][64];                                                    \
    FOR(i, 64) source[i] = RANK * 100 + i + 1;                                           \
    if (!enter_set()) return;                                                            \
    const int root = SIZE - 1;                                                           \
    shmem_broadcast##bits(dest[0], source, 3, root, SET, work[0]);                       \
    FOR(i, 4) EXPECT_EQ(dest[0][i], RANK != root && i < 3 ? root * 100 + i + 1 : 0);     \
    shmem_fcollect##bits(dest[1], source, 2, SET, work[1]);                              \
    FOR(i, 2 * SIZE) EXPECT_EQ(dest[1][i], i / 2 * 100 + i % 2 + 1);                     \
    shmem_collect##bits(dest[2], source, RANK + 1, SET, work[2]);                        \
    FOR(r, SIZE) FOR(i, r + 1) EXPECT_EQ(dest[2][r * (r + 1) / 2 + i], r * 100 + i + 1); \
    shmem_alltoall##bits(dest[3], source, 2, SET, work[3]);                              \
    FOR(i, 2 * SIZE) EXPECT_EQ(dest[3][i], i / 2 * 100 + 2 * RANK + i % 2 + 1);          \
    shmem_alltoalls##bits(dest[4], source, 2, 3, 2, SET, work[4]);                       \
    FOR(i, 2 * SIZE) {                                                                   \
      EXPECT_EQ(dest[4][2 * i], i / 2 * 100 + 3 * (2 * RANK + i % 2) + 1);               \
      EXPECT_EQ(dest[4][2 * i + 1], 0);                                                  \
    }                                                                                    \
  }
MOVE_IN_SET(32)  // NOLINT(bugprone-integer-division)
MOVE_IN_SET(64)  // NOLINT(bugprone-integer-division)

// `operand` gives element i of rank r, and `fold` the next result from a and b.
#define REDUCE_IN_SET(T, name, op, operand, fold)                      \
  TEST(sets_reduce_##name##op) {                                       \
    static T source[3];                                                \
    static T dest[3];                                                  \
    static T scratch[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 2];               \
    FOR(i, 3) {                                                        \
      const int r = RANK;                                              \
      source[i] = (T)(operand);                                        \
    }                                                                  \
    if (!enter_set()) return;                                          \
    shmem_##name##op##_to_all(dest, source, 3, SET, scratch, work[0]); \
    FOR(i, 3) {                                                        \
      T a = 0;                                                         \
      FOR(r, SIZE) {                                                   \
        const T b = (T)(operand);                                      \
        a = r == 0 ? b : (T)(fold);                                    \
      }                                                                \
      EXPECT_EQ(creall(dest[i]), creall(a));                           \
      EXPECT_EQ(cimagl(dest[i]), cimagl(a));                           \
    }                                                                  \
  }
#define ON_BITS(T, name)                                \
  REDUCE_IN_SET(T, name, _and, 0x7f - r * 5 - i, a & b) \
  REDUCE_IN_SET(T, name, _or, r * 5 + i, a | b)         \
  REDUCE_IN_SET(T, name, _xor, r * 5 + i, a ^ b)
#define ON_NUMBERS(T, name)                                    \
  REDUCE_IN_SET(T, name, _max, (r + i) % 3 - 1, a > b ? a : b) \
  REDUCE_IN_SET(T, name, _min, (r + i) % 3 - 1, a < b ? a : b) \
  REDUCE_IN_SET(T, name, _sum, r - i, a + b)                   \
  REDUCE_IN_SET(T, name, _prod, r + i + 1, a * b)
#define ON_COMPLEX(T, name)                          \
  REDUCE_IN_SET(T, name, _sum, r + 1 + i * I, a + b) \
  REDUCE_IN_SET(T, name, _prod, r + 1 + i * I, a * b)
SIGNED_TYPES(ON_BITS)
ON_BITS(short, short)
SIGNED_TYPES(ON_NUMBERS)
REAL_TYPES(ON_NUMBERS)
ON_NUMBERS(short, short)
ON_NUMBERS(long double, longdouble)
ON_COMPLEX(float complex, complexf)
ON_COMPLEX(double complex, complexd)
