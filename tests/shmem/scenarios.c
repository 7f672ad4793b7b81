// Programs whose start, end or failure is what is tested. scenarios.sh judges how each one ends.
#include <pshmem.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static long word;
static long words[64];
static long lock;
static const long kConstant = 1;

static int next_pe(void) { return (shmem_my_pe() + 1) % shmem_n_pes(); }

static int is_initialized(void) {
  int initialized = -1;
  shmem_query_initialized(&initialized);
  return initialized;
}

static void restart(void) {
  for (int round = 1; round <= 3; ++round) {
    REQUIRE(!is_initialized());
    shmem_init();
    shmem_init();
    shmem_finalize();
    REQUIRE(is_initialized());
    shmem_atomic_add(&word, 10, next_pe());
    shmem_finalize();
    REQUIRE(++word == 11 * round);
  }
}

static void end_implicitly(void) {
  start_pes(0);
  start_pes(0);
  if (_my_pe() == 0) usleep(200000);  // The others must still be there.
  printf("PE %d added to %ld\n", _my_pe(), shmem_long_fadd(&word, 1, next_pe()));
}

static void exit_globally(void) {
  start_pes(0);
  if (_my_pe() == 1) shmem_global_exit(42);
  shmem_wait_until(&word, SHMEM_CMP_NE, 0);
}

static void fork_a_child(void) {
  shmem_init();
  word = 1;
  int go[2];
  REQUIRE(pipe(go) == 0);
  const pid_t child = fork();
  if (child == 0) {
    char byte = 0;
    const int kept_its_own = read(go[0], &byte, 1) == 1 && word == 1;
    words[0] = 5;
    _exit(!kept_its_own);
  }
  word = 2;
  int status = -1;
  REQUIRE(write(go[1], "", 1) == 1 && waitpid(child, &status, 0) == child);
  REQUIRE(status == 0 && words[0] == 0);
  shmem_barrier_all();
  REQUIRE(shmem_g(&word, next_pe()) == 2);
  shmem_finalize();
}

// Wide, so that init and finalize take a while to move it.
static volatile long counts[1 << 19];
static atomic_int stop;

static void* count_on(void* rounds) {
  for (; !atomic_load(&stop); ++*(long*)rounds) {
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i += 512) ++counts[i];
  }
  return NULL;
}

static void write_during_init(void) {
  long rounds = 0;
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, count_on, &rounds) == 0);
  for (int cycle = 0; cycle < 5; ++cycle) {
    shmem_init();
    shmem_finalize();
  }
  atomic_store(&stop, 1);
  REQUIRE(pthread_join(thread, NULL) == 0 && rounds > 0);
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i += 512) REQUIRE(counts[i] == rounds);
}

static long page_faults(void) {
  struct rusage usage;
  REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
  return usage.ru_minflt;
}

static void leave_variables_untouched(void) {
  enum { kMiddle = sizeof counts / sizeof *counts / 2 };
  shmem_init();
  counts[kMiddle] = 7;
  const long before = page_faults();
  const pid_t child = fork();
  if (child == 0) _exit(counts[kMiddle] != 7);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  shmem_finalize();
  REQUIRE(page_faults() - before < (long)sizeof counts / 4096 / 2 && counts[kMiddle] == 7);
}

enum { kThreads = 3, kRounds = 20 };

static void* communicate(void* unused) {
  shmem_ctx_t ctx = SHMEM_CTX_INVALID;
  REQUIRE(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
  for (int round = 0; round < kRounds; ++round) {
    shmem_atomic_inc(ctx, &words[0], 0);
    shmem_set_lock(&lock);
    shmem_p(&words[1], shmem_g(&words[1], 0) + 1, 0);
    shmem_clear_lock(&lock);
  }
  shmem_ctx_destroy(ctx);
  return unused;
}

static void use_threads(void) {
  int provided = -1;
  REQUIRE(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0);
  REQUIRE(provided == SHMEM_THREAD_MULTIPLE);
  pthread_t threads[kThreads];
  for (int k = 0; k < kThreads; ++k) {
    REQUIRE(pthread_create(&threads[k], NULL, communicate, NULL) == 0);
  }
  for (int k = 0; k < kThreads; ++k) REQUIRE(pthread_join(threads[k], NULL) == 0);
  shmem_barrier_all();
  for (int k = 0; k < 2; ++k) REQUIRE(shmem_g(&words[k], 0) == kThreads * kRounds * shmem_n_pes());
  shmem_finalize();
}

static int intercepted;

void shmem_short_p(short* dest, short value, int pe) {
  ++intercepted;
  pshmem_short_p(dest, value, pe);
}

static void profile(void) {
  static short landed;
  shmem_init();
  shmem_p(&landed, 4, next_pe());
  shmem_barrier_all();
  REQUIRE(intercepted == 1 && landed == 4);
  shmem_finalize();
}

static void fill_the_heap(void) {
  shmem_init();
  void* all = shmem_malloc(1 << 20);
  REQUIRE(all != NULL && shmem_malloc(1 << 20) == NULL);
  shmem_finalize();
}

static atomic_int yields;

__attribute__((visibility("default"))) int sched_yield(void) {
  ++yields;
  return (int)syscall(SYS_sched_yield);
}

static void test_a_held_lock(void) {
  shmem_init();
  if (shmem_my_pe() == 1) shmem_set_lock(&lock);
  shmem_barrier_all();
  if (shmem_my_pe() == 0) {
    const int before = yields;
    for (int k = 0; k < 1000; ++k) REQUIRE(shmem_test_lock(&lock) == 1);
    REQUIRE(yields > before);
  }
  shmem_finalize();
}

static void stall_on_lock(void) {
  shmem_init();
  if (shmem_my_pe() == 1) shmem_set_lock(&lock);
  shmem_barrier_all();
  if (shmem_my_pe() == 0) shmem_set_lock(&lock);
  pause();
}

static int result;

static int misuse(const char* name) {
#define CASE(label, call) \
  if (strcmp(name, #label) == 0) return (call), 1
  long on_stack = 0;
  CASE(before_init, shmem_long_p(&word, 1, 0));
  shmem_init();
  const int me = shmem_my_pe();
  CASE(bad_pe, shmem_long_put(words, words, 1, 7));
  CASE(on_stack, shmem_long_atomic_inc(&on_stack, 0));
  CASE(constant, shmem_long_p((long*)&kConstant, 2, 0));
  CASE(misaligned, shmem_int_atomic_inc((int*)((char*)words + 1), 0));
  CASE(bad_stride, shmem_long_iput(words, words, 0, 1, 2, 0));
  CASE(strides_too_far, shmem_long_iget(words, shmem_malloc(64), 1, 4096, 2, 0));
  CASE(stride_overflows, shmem_long_iput(words, words, PTRDIFF_MAX / 2, 1, 3, 0));
  CASE(bad_comparison, shmem_long_wait_until(&word, 17, 0));
  CASE(null_values, shmem_long_test_all_vector(words, 2, NULL, SHMEM_CMP_EQ, NULL));
  CASE(null_indices, shmem_long_test_some(words, 2, NULL, NULL, SHMEM_CMP_EQ, 0));
  CASE(null_fetch, shmem_long_atomic_fetch_nbi(NULL, &word, 0));
  CASE(bad_signal, shmem_putmem_signal(words, words, 0, (uint64_t*)&word, 1, 9, 0));
  CASE(invalid_context, shmem_ctx_long_p(SHMEM_CTX_INVALID, &word, 1, 0));
  CASE(invalid_team, result = shmem_long_collect(SHMEM_TEAM_INVALID, words, words + 8, 1));
  CASE(bad_root, result = shmem_long_broadcast(SHMEM_TEAM_WORLD, words, words + 8, 1, 5));
  CASE(bad_set, shmem_barrier(0, 0, 5, words));
  CASE(not_in_set, shmem_barrier(1 - me, 0, 1, words));
  CASE(negative_count, shmem_long_sum_to_all(words, words, -1, 0, 0, 1, words, words));
  CASE(free_a_variable, shmem_free(words));
  CASE(lock_not_held, shmem_clear_lock(&lock));
  CASE(unequal_scans, shmem_long_sum_inscan(SHMEM_TEAM_WORLD, words, words, 1 + me));
  CASE(collect_in_place, result = shmem_long_collect(SHMEM_TEAM_WORLD, words, words, me));
  CASE(alltoalls_in_place, result = shmem_long_alltoalls(SHMEM_TEAM_WORLD, words, words, 1, 2, 1));
  CASE(stall, shmem_long_wait_until(&word, SHMEM_CMP_EQ, 99));
  return 0;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  SCENARIO(restart);
  SCENARIO(end_implicitly);
  SCENARIO(exit_globally);
  SCENARIO(fork_a_child);
  SCENARIO(write_during_init);
  SCENARIO(leave_variables_untouched);
  SCENARIO(use_threads);
  SCENARIO(profile);
  SCENARIO(fill_the_heap);
  SCENARIO(test_a_held_lock);
  SCENARIO(stall_on_lock);
  REQUIRE(misuse(argv[1]));
  printf("the call returned %d\n", result);
  shmem_finalize();
  return 0;
}
