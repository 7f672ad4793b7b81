// Runs the tests whose names match the first argument and not the second, which are regular
// expressions. Each PE prints a line for each test.
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

int me, n_pes, left, right;

enum { kMaxTests = 512 };
static struct {
  const char* name;
  void (*run)(void);
} tests[kMaxTests];
static int n_tests;

static const char* running = "main";
static uint64_t digest;

void enrol(const char* name, void (*run)(void)) {
  if (n_tests == kMaxTests) abort();
  tests[n_tests].name = name;
  tests[n_tests++].run = run;
}

void expect_equal(long double seen, long double wanted, const char* text, const char* file,
                  int line) {
  if (seen != wanted) {
    fprintf(stderr, "%s:%d: PE %d: %s: %s is %.20Lg, not %.20Lg\n", file, line, me, running, text,
            seen, wanted);
    shmem_global_exit(1);
  }
  const double rounded = (double)seen;
  uint64_t bits = 0;
  memcpy(&bits, &rounded, sizeof bits);
  digest = (digest ^ bits ^ bits >> 32) * 0x100000001b3 + 1;
}

static bool matches(const char* name, const char* pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0) abort();
  const bool found = regexec(&compiled, name, 0, NULL, 0) == 0;
  regfree(&compiled);
  return found;
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  shmem_init();
  me = shmem_my_pe();
  n_pes = shmem_n_pes();
  left = (me + n_pes - 1) % n_pes;
  right = (me + 1) % n_pes;
  EXPECT(n_pes <= kMaxPes);

  int ran = 0;
  FOR(t, n_tests) {
    running = tests[t].name;
    if ((argc > 1 && !matches(running, argv[1])) || (argc > 2 && matches(running, argv[2])))
      continue;
    digest = 0;
    tests[t].run();
    shmem_barrier_all();
    printf("%s PE %d saw %016llx\n", running, me, (unsigned long long)digest);
    ++ran;
  }
  EXPECT(ran > 0);
  shmem_finalize();
  return 0;
}
