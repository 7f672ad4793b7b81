// What plain MPI achieves between two ranks in host memory: the yardstick for the proxy. MPI's
// default error handler ends the job when a call fails.

#include <mpi.h>
#include <string.h>

#include "harness.h"

enum { kBufferBytes = 16 * kMiB, kScatterBytes = kMiB / 2, kBatch = 4096 };

typedef struct {
  size_t index;
  long value;
} Command;

static int rank;
static long* source;
static long* dest;
static MPI_Win window;

static double max_of_ranks(double mine) {
  double largest = 0;
  MPI_Allreduce(&mine, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return largest;
}

static void reset(size_t bytes) {
  memset(dest, 0, bytes);
  MPI_Win_sync(window);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void transfer(int sender, const void* from, void* to, size_t bytes) {
  if (rank == sender) {
    MPI_Send(from, (int)bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(to, (int)bytes, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

/// Tells rank 0 that all has been delivered.
static void acknowledge(void) { transfer(1, NULL, NULL, 0); }

/// The order of anyshmem-bench's p_rate.
static size_t scattered(size_t i, size_t bytes) { return i * 40503 & (bytes / sizeof(long) - 1); }

static double ping_pong(size_t bytes, long iterations) {
  const double start = now();
  for (long i = 0; i < iterations; ++i) {
    transfer(0, source, dest, bytes);
    transfer(1, source, dest, bytes);
  }
  return now() - start;
}

static double ping_pong_after_idle(size_t bytes, long iterations) {
  const double until = now() + 0.05;
  while (now() < until) {
  }
  const double seconds = ping_pong(bytes, iterations);
  return rank == 0 ? seconds : 0;
}

static double window_puts(size_t bytes, long iterations) {
  const double start = now();
  for (long i = 0; i < iterations && rank == 0; ++i) {
    for (size_t word = 0; word < bytes / sizeof(long); ++word) {
      const size_t index = scattered(word, bytes);
      MPI_Put(source + index, 1, MPI_LONG, 1, (MPI_Aint)index, 1, MPI_LONG, window);
    }
    MPI_Win_flush(1, window);
  }
  return now() - start;
}

static double batched_puts(size_t bytes, long iterations) {
  static Command batch[kBatch];
  const double start = now();
  for (size_t first = 0; first < bytes / sizeof(long) * (size_t)iterations; first += kBatch) {
    for (size_t i = 0; i < kBatch && rank == 0; ++i) {
      batch[i].index = scattered(first + i, bytes);
      batch[i].value = pattern(0, batch[i].index);
    }
    transfer(0, batch, batch, sizeof(batch));
    for (size_t i = 0; i < kBatch && rank == 1; ++i) dest[batch[i].index] = batch[i].value;
  }
  acknowledge();
  return now() - start;
}

static double large_sends(size_t bytes, long iterations) {
  const double start = now();
  for (long i = 0; i < iterations; ++i) transfer(0, source, dest, bytes);
  acknowledge();
  return now() - start;
}

static bool arrived(size_t bytes, long iterations) {
  (void)iterations;
  MPI_Win_sync(window);
  return rank == 0 || holds_pattern(dest, bytes, 0);
}

static bool exchanged(size_t bytes, long iterations) {
  (void)iterations;
  return holds_pattern(dest, bytes, 1 - rank);
}

int main(int argc, char** argv) {
  static const Case kCases[] = {
      {"ping_pong", 8, kMicroseconds, ping_pong, exchanged, false},
      {"ping_pong_idle", 8, kMicroseconds, ping_pong_after_idle, exchanged, true},
      {"batched_puts", kScatterBytes, kMillionsPerSecond, batched_puts, arrived, false},
      {"send", kBufferBytes, kGigabytesPerSecond, large_sends, arrived, false},
      {"window_puts", kScatterBytes, kMillionsPerSecond, window_puts, arrived, false},
  };
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) {
    fprintf(stderr, "error: this needs 2 ranks, not %d\n", size);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Alloc_mem(kBufferBytes, MPI_INFO_NULL, &source);
  MPI_Win_allocate(kBufferBytes, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &dest, &window);
  MPI_Win_lock_all(0, window);
  for (size_t i = 0; i < kBufferBytes / sizeof(long); ++i) source[i] = pattern(rank, i);

  Job job = {"mpi", rank, size, max_of_ranks, reset, 0};
  const int status = measure_all(&job, kCases, sizeof(kCases) / sizeof(kCases[0]));
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Free_mem(source);
  MPI_Finalize();
  return status;
}
