// Collectives that several threads of each PE make at once.
#include <pthread.h>
#include <shmem.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

enum { kThreads = 3, kRounds = 12, kMostPes = 8 };

static int me;
static int n_pes;
static void (*work)(long thread);

/// Each PE's threads start in another order.
static void* start_in_turn(void* thread) {
  usleep(((long)thread + me) % kThreads * 20000);
  work((long)thread);
  return NULL;
}

static void on_every_thread(void (*each)(long)) {
  pthread_t threads[kThreads];
  work = each;
  for (long k = 0; k < kThreads; ++k) {
    REQUIRE(pthread_create(&threads[k], NULL, start_in_turn, (void*)k) == 0);  // NOLINT(*-to-ptr)
  }
  for (int k = 0; k < kThreads; ++k) REQUIRE(pthread_join(threads[k], NULL) == 0);
}

struct Own {
  long sync[2][SHMEM_SYNC_SIZE];
  long source;
  long dest[kMostPes];
};
static struct Own variables[kThreads];
static struct Own* own = variables;

static void use_one_set(long thread) {
  struct Own* ours = &own[thread];
  for (int round = 0; round < kRounds; ++round) {
    const long mark = 1000 * thread + round;
    long* sync = ours->sync[round % 2];
    ours->source = mark + me;
    if (round % 3 == 0) {
      shmem_long_sum_to_all(ours->dest, &ours->source, 1, 0, 0, n_pes, NULL, sync);
      REQUIRE(ours->dest[0] == n_pes * mark + n_pes * (n_pes - 1) / 2);
    } else if (round % 3 == 1) {
      shmem_collect64(ours->dest, &ours->source, 1, 0, 0, n_pes, sync);
      for (int pe = 0; pe < n_pes; ++pe) REQUIRE(ours->dest[pe] == mark + pe);
    } else {
      shmem_long_p(ours->dest, mark, (me + 1) % n_pes);
      shmem_barrier(0, 0, n_pes, sync);
      REQUIRE(ours->dest[0] == mark);
    }
    shmem_sync(0, 0, n_pes, sync);
  }
}

static void share_a_set(void) {
  on_every_thread(use_one_set);
  own = shmem_calloc(kThreads, sizeof *own);
  on_every_thread(use_one_set);
}

static void pass_any_sync(void) {
  enum { kSyncs = 500 };
  long on_stack[SHMEM_SYNC_SIZE];
  long* const unshared[] = {NULL, on_stack, malloc(sizeof on_stack)};
  long* fresh = shmem_calloc(kSyncs, sizeof on_stack);
  for (long k = 0; k < kSyncs; ++k) {
    own->source = k;
    long* sync = k % 50 == 0 ? unshared[(k + me) % 3] : fresh + k * SHMEM_SYNC_SIZE;
    shmem_long_sum_to_all(own->dest, &own->source, 1, 0, 0, n_pes, NULL, sync);
    REQUIRE(own->dest[0] == n_pes * k);
  }
  free(unshared[2]);
}

static shmem_team_t parents[kThreads];

static void split_own_parent(long thread) {
  for (int round = 0; round < kRounds; ++round) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    REQUIRE(shmem_team_split_strided(parents[thread], n_pes - 1, -1, n_pes, NULL, 0, &team) == 0);
    own[thread].source = 1000 * thread + me;
    shmem_long_broadcast(team, own[thread].dest, &own[thread].source, 1, 0);
    REQUIRE(own[thread].dest[0] == 1000 * thread + n_pes - 1);
    shmem_team_destroy(team);
  }
}

static void split_at_once(void) {
  for (int k = 0; k < kThreads; ++k) {
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, n_pes, NULL, 0, &parents[k]) == 0);
  }
  on_every_thread(split_own_parent);
}

static void nest_an_init(long thread) {
  shmem_init();
  shmem_long_atomic_inc(&variables[thread].source, (me + 1) % n_pes);
}

static void init_at_once(void) {
  shmem_finalize();
  me = 0;
  on_every_thread(nest_an_init);
  for (int k = 1; k < kThreads; ++k) shmem_finalize();
  for (int k = 0; k < kThreads; ++k) REQUIRE(variables[k].source == n_pes * (shmem_my_pe() == 1));
}

/// PE 0's threads all wait in the call, since the other PEs never make it.
static void collide(void (*each)(long)) {
  if (me == 0) on_every_thread(each);
  pause();
}

static void sync_with_no_array(long thread) {
  (void)thread;
  shmem_sync(0, 0, n_pes, NULL);
}
static void allocate(long thread) { shmem_malloc(8 + thread); }
static void share_a_sync(void) { collide(sync_with_no_array); }
static void share_the_heap(void) { collide(allocate); }

static int run(char** argv) {
  SCENARIO(share_a_set);
  SCENARIO(pass_any_sync);
  SCENARIO(split_at_once);
  SCENARIO(init_at_once);
  SCENARIO(share_a_sync);
  SCENARIO(share_the_heap);
  return 2;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2 && shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL) == 0);
  me = shmem_my_pe();
  n_pes = shmem_n_pes();
  const int status = run(argv);
  shmem_finalize();
  return status;
}
