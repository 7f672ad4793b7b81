// Host calls of OpenSHMEM 1.4, from PE 0 to PE 1 or among all PEs. It builds with oshcc, with
// anyshmem-cc, and as C++ on rocSHMEM's host calls through on_rocshmem/shmem.h.

#include <shmem.h>
#include <string.h>

#include "harness.h"

enum { kBufferBytes = 16 * kMiB, kWorkWords = SHMEM_REDUCE_MIN_WRKDATA_SIZE + 8 };

/// Reductions that follow each other with no barrier between must take turns at the work arrays.
typedef struct {
  long flag;
  long sync[2][SHMEM_REDUCE_SYNC_SIZE];
  long work[2][kWorkWords];
  double mine;
  double largest;
  double max_work[kWorkWords];
} Shared;

static int me;
static int pes;
static long* source;
static long* dest;
static Shared* shared;
static long fetched_sum;

static double max_of_pes(double mine) {
  shared->mine = mine;
  shmem_barrier_all();
  shmem_double_max_to_all(&shared->largest, &shared->mine, 1, 0, 0, pes, shared->max_work,
                          shared->sync[0]);
  const double largest = shared->largest;
  shmem_barrier_all();
  return largest;
}

static void reset(size_t bytes) {
  memset(dest, 0, bytes);
  shared->flag = 0;
  fetched_sum = 0;
  shmem_barrier_all();
}

static double ping_pong(size_t bytes, long iterations) {
  (void)bytes;
  const double start = now();
  for (long i = 1; i <= iterations && me < 2; ++i) {
    if (me == 0) shmem_long_p(&shared->flag, i, 1);
    shmem_long_wait_until(&shared->flag, SHMEM_CMP_GE, i);
    if (me == 1) shmem_long_p(&shared->flag, i, 0);
  }
  shmem_quiet();
  return now() - start;
}

static double put_and_quiet(size_t bytes, long iterations) {
  const double start = now();
  for (long i = 0; i < iterations && me == 0; ++i) {
    shmem_putmem(dest, source, bytes, 1);
    shmem_quiet();
  }
  return now() - start;
}

static double put_words(size_t bytes, long iterations) {
  const double start = now();
  for (long i = 0; i < iterations && me == 0; ++i) {
    for (size_t word = 0; word < bytes / sizeof(long); ++word) {
      shmem_putmem_nbi(dest + word, source + word, sizeof(long), 1);
    }
    shmem_quiet();
  }
  return now() - start;
}

static double fetch_add(size_t bytes, long iterations) {
  (void)bytes;
  const double start = now();
  for (long i = 0; i < iterations && me == 0; ++i) {
    fetched_sum += shmem_long_atomic_fetch_add(&shared->flag, 1, 1);
  }
  return now() - start;
}

static double barrier(size_t bytes, long iterations) {
  (void)bytes;
  const double start = now();
  for (long i = 0; i < iterations; ++i) shmem_barrier_all();
  return now() - start;
}

static double sum(size_t bytes, long iterations) {
  const double start = now();
  for (long i = 0; i < iterations; ++i) {
    shmem_long_sum_to_all(dest, source, (int)(bytes / sizeof(long)), 0, 0, pes, shared->work[i % 2],
                          shared->sync[i % 2]);
  }
  return now() - start;
}

static bool flags_counted(size_t bytes, long iterations) {
  (void)bytes;
  return me >= 2 || shared->flag == iterations;
}

static bool put_arrived(size_t bytes, long iterations) {
  (void)iterations;
  return me != 1 || holds_pattern(dest, bytes, 0);
}

static bool adds_counted(size_t bytes, long iterations) {
  (void)bytes;
  if (me == 0) return fetched_sum == iterations * (iterations - 1) / 2;
  return me != 1 || shared->flag == iterations;
}

/// A barrier moves no data of its own, but must complete a put.
static bool barrier_completes_put(size_t bytes, long iterations) {
  (void)bytes;
  shmem_long_p(&shared->flag, iterations, (me + 1) % pes);
  shmem_barrier_all();
  return shared->flag == iterations;
}

static bool sums_right(size_t bytes, long iterations) {
  (void)iterations;
  for (size_t i = 0; i < bytes / sizeof(long); ++i) {
    long expected = 0;
    for (int pe = 0; pe < pes; ++pe) expected += pattern(pe, i);
    if (dest[i] != expected) return false;
  }
  return true;
}

int main(void) {  // NOLINT(modernize-redundant-void-arg): C compiles this too.
  static const Case kCases[] = {
      {"ping_pong", 8, kMicroseconds, ping_pong, flags_counted, false},
      {"put_quiet", 8, kMicroseconds, put_and_quiet, put_arrived, false},
      {"put_rate", 8192, kMillionsPerSecond, put_words, put_arrived, false},
      {"fetch_add", 8, kMicroseconds, fetch_add, adds_counted, false},
      {"put", kBufferBytes, kGigabytesPerSecond, put_and_quiet, put_arrived, false},
      {"barrier", 0, kMicroseconds, barrier, barrier_completes_put, false},
      {"sum", 32, kMicroseconds, sum, sums_right, false},
  };
  const double start = now();
  shmem_init();
  shared = (Shared*)shmem_malloc(sizeof(Shared));
  source = (long*)shmem_malloc(kBufferBytes);
  dest = (long*)shmem_malloc(kBufferBytes);
  const double init_seconds = now() - start;
  me = shmem_my_pe();
  pes = shmem_n_pes();
  if (pes < 2 || !shared || !source || !dest) {
    fprintf(stderr, "error: this needs 2 PEs or more, and 33 MiB of symmetric heap\n");
    return EXIT_FAILURE;
  }
  for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; ++i) {
    shared->sync[0][i] = shared->sync[1][i] = SHMEM_SYNC_VALUE;
  }
  for (size_t i = 0; i < kBufferBytes / sizeof(long); ++i) source[i] = pattern(me, i);

  char library[SHMEM_MAX_NAME_LEN];
  shmem_info_get_name(library);
  Job job = {library, me, pes, max_of_pes, reset, 0};
  double init_ms = -max_of_pes(-init_seconds) * 1e3;  // The PE that came last waited for nobody.
  print_row(&job, "init", 0, "ms", &init_ms, 1, 1, true);
  const int status = measure_all(&job, kCases, sizeof(kCases) / sizeof(kCases[0]));
  shmem_free(dest);
  shmem_free(source);
  shmem_free(shared);
  shmem_finalize();
  return status;
}
