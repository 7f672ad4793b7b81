// Remote memory access, signals and memory ordering.
#include <stdlib.h>

#include "check.h"

static int pattern(int pe, int i) { return 1 + pe * 12 + i; }

// Each way of calling puts into a part of its own, and gets it back.
#define TYPED_RMA(T, name)                                               \
  TEST(rma_##name) {                                                     \
    static T remote[12];                                                 \
    T local[12];                                                         \
    T back[12] = {0};                                                    \
    FOR(i, 12) local[i] = (T)pattern(me, i);                             \
    shmem_##name##_put(remote, local, 2, right);                         \
    shmem_put(SHMEM_CTX_DEFAULT, remote + 2, local + 2, 2, right);       \
    shmem_put_nbi(remote + 4, local + 4, 2, right);                      \
    shmem_##name##_p(remote + 6, local[6], right);                       \
    shmem_p(SHMEM_CTX_DEFAULT, remote + 7, local[7], right);             \
    shmem_##name##_iput(remote + 8, local + 8, 2, 2, 2, right);          \
    shmem_iput(remote + 9, local + 9, 2, 2, 2, right);                   \
    shmem_barrier_all();                                                 \
    FOR(i, 12) EXPECT_EQ(remote[i], pattern(left, i));                   \
    shmem_ctx_##name##_get(SHMEM_CTX_DEFAULT, back, remote, 2, right);   \
    shmem_get(back + 2, remote + 2, 2, right);                           \
    shmem_##name##_get_nbi(back + 4, remote + 4, 2, right);              \
    back[6] = shmem_##name##_g(remote + 6, right);                       \
    back[7] = shmem_g(remote + 7, right);                                \
    shmem_##name##_iget(back + 8, remote + 8, 2, 2, 2, right);           \
    shmem_iget(SHMEM_CTX_DEFAULT, back + 9, remote + 9, 2, 2, 2, right); \
    shmem_quiet();                                                       \
    FOR(i, 12) EXPECT_EQ(back[i], pattern(me, i));                       \
  }
RMA_TYPES(TYPED_RMA)

typedef unsigned char Byte;
enum { kArea = 256 };

/// `area` holds the first bytes of a PE's pattern, in blocks, and zeros between and after them.
static void expect_blocks(const Byte* area, int pe, int bytes, int count, int stride, int from) {
  FOR(i, kArea) {
    const bool in_block = i / stride < count && i % stride < bytes;
    EXPECT_EQ(area[i], in_block ? (Byte)pattern(pe, i / stride * from + i % stride) : 0);
  }
}

static Byte own[kArea];
static Byte areas[6][kArea];

static void prepare_areas(void) {
  FOR(i, kArea) own[i] = (Byte)pattern(me, i);
  memset(areas, 0, sizeof areas);
  shmem_barrier_all();
}

#define SIZED_RMA(bits)                                                                         \
  TEST(rma_of_##bits##_bits) {                                                                  \
    const int each = (bits) / 8;                                                                \
    prepare_areas();                                                                            \
    shmem_put##bits(areas[0], own, 3, right);                                                   \
    shmem_ctx_put##bits##_nbi(SHMEM_CTX_DEFAULT, areas[1], own, 3, right);                      \
    shmem_iput##bits(areas[2], own, 3, 2, 4, right);                                            \
    shmem_get##bits(areas[3], own, 3, left);                                                    \
    shmem_get##bits##_nbi(areas[4], own, 3, left);                                              \
    shmem_ctx_iget##bits(SHMEM_CTX_DEFAULT, areas[5], own, 3, 2, 4, left);                      \
    shmem_barrier_all();                                                                        \
    FOR(k, 6) {                                                                                 \
      expect_blocks(areas[k], left, k % 3 == 2 ? each : 3 * each, k % 3 == 2 ? 4 : 1, 3 * each, \
                    2 * each);                                                                  \
    }                                                                                           \
  }
SIZES(SIZED_RMA)

TEST(rma_moves_any_length_at_any_alignment) {
  enum { kLongest = 300007 };
  static Byte remote[kLongest + 16];
  Byte* local = malloc(kLongest + 16);
  const int lengths[] = {0, 1, 15, 257, kLongest};
  FOR(k, 5) {
    const int length = lengths[k];
    FOR(i, length) local[3 + i] = (Byte)pattern(me, i + k);
    memset(remote, 0, sizeof remote);
    shmem_barrier_all();
    shmem_putmem(remote + k + 1, local + 3, length, right);
    memset(local, 0, kLongest + 16);  // The source is free at once.
    shmem_barrier_all();
    shmem_getmem(local, remote + k, length + 2, right);
    int wrong = local[0] + local[length + 1];
    FOR(i, length) wrong += local[1 + i] != (Byte)pattern(me, i + k);
    EXPECT_EQ(wrong, 0);
    shmem_barrier_all();
  }
  free(local);
}

TEST(ordering_by_fence_puts_the_data_before_the_flag) {
  static long data[40][8];
  static long flag;
  FOR(round, 40) {
    long message[8];
    FOR(i, 8) message[i] = round * 8 + i + 1;
    shmem_putmem_nbi(data[round], message, sizeof message, right);
    shmem_fence();
    shmem_long_atomic_set(&flag, round + 1, right);
    shmem_long_wait_until(&flag, SHMEM_CMP_GT, round);
    FOR(i, 8) EXPECT_EQ(data[round][i], message[i]);
    shmem_quiet();
  }
}

#if HAS_TEAMS
TEST(ordering_by_pe_quiet_completes_a_put) {
  static int landed[2];
  shmem_p(&landed[0], me + 1, right);
  shmem_pe_quiet(&right, 1);
  shmem_p(&landed[1], me + 2, left);
  shmem_ctx_pe_quiet(SHMEM_CTX_DEFAULT, &left, 1);
  shmem_pe_quiet(NULL, 0);
  shmem_sync_all();
  EXPECT_EQ(landed[0], left + 1);
  EXPECT_EQ(landed[1], right + 2);
}

TEST(rma_of_nothing_takes_null_pointers) {
  shmem_putmem(NULL, NULL, 0, right);
  shmem_int_get(NULL, NULL, 0, right);
  shmem_int_iput(NULL, NULL, 1, 1, 0, right);
  shmem_int_ibget(NULL, NULL, 4, 4, 0, 3, right);
  static uint64_t signal;
  shmem_putmem_signal(NULL, NULL, 0, &signal, 9, SHMEM_SIGNAL_SET, right);
  EXPECT_EQ(shmem_signal_wait_until(&signal, SHMEM_CMP_NE, 0), 9);
}

#define SIZED_BLOCKS_AND_SIGNALS(bits)                                                   \
  TEST(blocks_and_signals_of_##bits##_bits) {                                            \
    static uint64_t signal;                                                              \
    const int each = (bits) / 8;                                                         \
    prepare_areas();                                                                     \
    shmem_ibget##bits(areas[0], own, 5, 3, 2, 3, left);                                  \
    shmem_ibput##bits(areas[1], own, 5, 3, 2, 3, right);                                 \
    shmem_fence();                                                                       \
    shmem_put##bits##_signal(areas[2], own, 3, &signal, 1, SHMEM_SIGNAL_ADD, right);     \
    shmem_put##bits##_signal_nbi(areas[3], own, 3, &signal, 2, SHMEM_SIGNAL_ADD, right); \
    shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 3);                                   \
    FOR(k, 2) expect_blocks(areas[k], left, 2 * each, 3, 5 * each, 3 * each);            \
    FOR(k, 2) expect_blocks(areas[2 + k], left, 3 * each, 1, 3 * each, 0);               \
  }
SIZES(SIZED_BLOCKS_AND_SIGNALS)

#define TYPED_BLOCKS_AND_SIGNALS(T, name)                                                     \
  TEST(blocks_and_signals_##name) {                                                           \
    static T remote[12];                                                                      \
    static uint64_t signal;                                                                   \
    T local[12];                                                                              \
    T back[8] = {0};                                                                          \
    FOR(i, 12) local[i] = (T)pattern(me, i);                                                  \
    shmem_##name##_ibput(remote, local, 4, 4, 2, 2, right);                                   \
    shmem_ibput(SHMEM_CTX_DEFAULT, remote + 2, local + 2, 4, 4, 2, 2, right);                 \
    shmem_fence();                                                                            \
    shmem_##name##_put_signal(remote + 8, local + 8, 2, &signal, 1, SHMEM_SIGNAL_ADD, right); \
    shmem_put_signal_nbi(remote + 10, local + 10, 2, &signal, 1, SHMEM_SIGNAL_ADD, right);    \
    shmem_signal_wait_until(&signal, SHMEM_CMP_GE, 2);                                        \
    FOR(i, 12) EXPECT_EQ(remote[i], pattern(left, i));                                        \
    shmem_barrier_all();                                                                      \
    shmem_##name##_ibget(back, remote, 2, 3, 2, 2, right);                                    \
    shmem_ibget(back + 4, remote + 6, 2, 3, 2, 2, right);                                     \
    FOR(i, 8) EXPECT_EQ(back[i], pattern(me, i / 2 * 3 + i % 2));                             \
  }
RMA_TYPES(TYPED_BLOCKS_AND_SIGNALS)

TEST(signals_need_no_data) {
  static uint64_t sum;
  static uint64_t set[2];
  FOR(round, 50) {
    shmem_signal_add(&sum, 1, 0);
    shmem_signal_add(SHMEM_CTX_DEFAULT, &sum, 2, 0);
  }
  shmem_signal_set(&set[0], UINT64_MAX - me, right);
  shmem_signal_set(SHMEM_CTX_DEFAULT, &set[1], 5, right);
  shmem_barrier_all();
  EXPECT_EQ(shmem_signal_fetch(&sum), me == 0 ? 150 * n_pes : 0);
  EXPECT(shmem_signal_fetch(&set[0]) == UINT64_MAX - left && set[1] == 5);
}
#endif
