// Times the cases of the C benchmarks, and prints them in the JSON format of anyshmem-bench.
#ifndef ANYSHMEM_BENCH_HOST_HARNESS_H_
#define ANYSHMEM_BENCH_HOST_HARNESS_H_

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kRepeats = 7, kMiB = 1 << 20 };
static const double kSampleSeconds = 0.01;

typedef enum { kMicroseconds, kGigabytesPerSecond, kMillionsPerSecond } Unit;

/// `run` and `verify` are collective.
typedef struct {
  const char* name;
  size_t bytes;
  Unit unit;
  /// Returns the seconds that the iterations took in this process.
  double (*run)(size_t bytes, long iterations);
  bool (*verify)(size_t bytes, long iterations);
  /// Set where a run spends far longer than it reports.
  bool one_iteration;
} Case;

typedef struct {
  const char* library;
  int rank;
  int size;
  /// The largest of all processes' values.
  double (*max)(double mine);
  /// Collective: puts the buffers into their first state.
  void (*reset)(size_t bytes);
  int rows_printed;
} Job;

static inline double now(void) {  // NOLINT(modernize-redundant-void-arg): C compiles this too.
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/// Word `index` of a process's source; never zero.
static inline long pattern(int rank, size_t index) { return (long)(index * 64) + rank + 1; }

static inline bool holds_pattern(const long* words, size_t bytes, int rank) {
  for (size_t i = 0; i < bytes / sizeof(long); ++i) {
    if (words[i] != pattern(rank, i)) return false;
  }
  return true;
}

static inline int ascending(const void* left, const void* right) {
  const double difference = *(const double*)left - *(const double*)right;
  return (difference > 0) - (difference < 0);
}

static inline void print_row(Job* job, const char* name, size_t bytes, const char* unit,
                             double* samples, int count, long iterations, bool verified) {
  if (job->rank != 0) return;
  if (job->rows_printed == 0) {
    printf("{\"format\": 1, \"library\": \"%s\", \"device\": \"host\", \"pes\": %d, \"rows\": [\n",
           job->library, job->size);
  }
  qsort(samples, (size_t)count, sizeof(double), ascending);
  printf(
      "%s{\"name\": \"%s\", \"bytes\": %zu, \"unit\": \"%s\", \"median\": %.6g, \"min\": %.6g, "
      "\"max\": %.6g, \"repeats\": %d, \"iterations\": %ld, \"verified\": %s}\n",
      job->rows_printed++ > 0 ? "," : " ", name, bytes, unit, samples[count / 2], samples[0],
      samples[count - 1], count, iterations, verified ? "true" : "false");
  fflush(stdout);
}

static inline double sample(const Job* job, const Case* test, long iterations) {
  job->reset(test->bytes);
  return job->max(test->run(test->bytes, iterations));
}

static inline bool measure(Job* job, const Case* test) {
  static const char* const kUnitNames[] = {"us", "GB/s", "M/s"};
  long iterations = 1;
  sample(job, test, iterations);  // Makes connections and touches pages.
  while (!test->one_iteration && sample(job, test, iterations) < kSampleSeconds) iterations *= 4;

  double samples[kRepeats];
  for (int i = 0; i < kRepeats; ++i) {
    const double seconds = sample(job, test, iterations) / (double)iterations;
    const double rate = (double)test->bytes / seconds;
    const double figures[] = {seconds * 1e6, rate * 1e-9, rate / sizeof(long) * 1e-6};
    samples[i] = figures[test->unit];
  }
  const bool verified = job->max(test->verify(test->bytes, iterations) ? 0 : 1) == 0;
  print_row(job, test->name, test->bytes, kUnitNames[test->unit], samples, kRepeats, iterations,
            verified);
  return verified;
}

/// Returns the program's exit status.
static inline int measure_all(Job* job, const Case* cases, size_t count) {
  bool verified = true;
  for (size_t i = 0; i < count; ++i) verified = measure(job, &cases[i]) && verified;
  if (job->rank == 0) printf("]}\n");
  fflush(stdout);
  return verified ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif  // ANYSHMEM_BENCH_HOST_HARNESS_H_
