// Hangs whose root is not the first wait to stall, and the loops that programs make themselves.
#pragma once

#include <shmem.h>

#include <chrono>
#include <ctime>

#include "waiting.hpp"

namespace scenarios {

/// Makes a call, after telling the driver on which line it stands.
#define ON_THIS_LINE(...) (tell("calls on line " + std::to_string(__LINE__)), __VA_ARGS__)

inline constexpr int kEquals = ROCSHMEM_CMP_EQ;
inline constexpr int kLineOfKernel = __LINE__ + 1;
static __global__ void last_words(const long* word) { rocshmem_wait_until(word, kEquals, 1); }

/// A pointer has the plain signature in every build.
static __global__ void by_pointer(const long* word) {
  void (*const wait)(const long*, int, long) = rocshmem_long_wait_until;
  const auto put = &rocshmem_p<long>;
  put(const_cast<long*>(word), 2, rocshmem_my_pe());
  wait(word, ROCSHMEM_CMP_EQ, 1);
}

/// After a while PE 1 waits for a value that nobody sends. The others are waiting for it by then.
inline void forgotten_flag() {
  long* word = start();
  if (rocshmem_my_pe() == 1) {
    ::usleep(200'000);
    if (has("kernel")) {
      tell("calls on line " + std::to_string(kLineOfKernel));
      launch(has("pointer") ? by_pointer : last_words, 1, 1, word);
    } else if (has("stream")) {
      begin_wait(word);
    } else {
      ON_THIS_LINE(rocshmem_long_wait_until(word, ROCSHMEM_CMP_EQ, 1));
    }
    await_kernels();
  }
  rocshmem_barrier_all();
  tell_error();
  rocshmem_finalize();
}

/// PE 1 makes in a kernel the barrier that the others make on the host.
inline void crossed_barriers() {
  start();
  rocshmem_my_pe() == 1 ? launch(barrier_kernel, 1, 64) : rocshmem_barrier_all();
  rocshmem_finalize();
}

/// PE 0 takes a lock into a barrier.
inline void lock_into_barrier() {
  shmem_init();
  auto* lock = static_cast<long*>(shmem_calloc(1, sizeof(long)));
  if (shmem_my_pe() == 0) shmem_set_lock(lock);
  shmem_barrier_all();
  if (shmem_my_pe() == 1) ON_THIS_LINE(shmem_set_lock(lock));
  shmem_barrier_all();
  shmem_finalize();
}

inline void wrong_pe() {
  long* word = start();
  ON_THIS_LINE(rocshmem_long_p(word, 1, 77));
  rocshmem_finalize();
}

enum class Poll { kTest, kTestAny, kSignal, kFetch, kSwap, kCompareSwap };

/// The word is 7 until it becomes kAwaited.
__host__ __device__ inline bool poll_once(Poll poll, long* word) {
  const int me = rocshmem_my_pe();
  switch (poll) {
    case Poll::kTest: return rocshmem_long_test(word, ROCSHMEM_CMP_EQ, kAwaited) != 0;
    case Poll::kTestAny:
      return rocshmem_long_test_any(word, 3, nullptr, ROCSHMEM_CMP_EQ, kAwaited) == 0;
    case Poll::kSignal: return rocshmem_signal_fetch(reinterpret_cast<std::uint64_t*>(word)) != 7;
    case Poll::kFetch: return rocshmem_long_atomic_fetch(word, 1 - me) != 7;
    case Poll::kSwap: return rocshmem_long_atomic_swap(word, 7, me) != 7;
    default: return rocshmem_long_atomic_compare_swap(word, kAwaited, 0, me) != 7;
  }
}

static __global__ void loop_kernel(Poll poll, long* word) {
  while (!poll_once(poll, word)) {
  }
}

/// PE 0 polls a word in a loop of its own, until PE 1 gets the cue.
inline void own_loop() {
  long* word = start();
  write_word(word, 7);
  rocshmem_barrier_all();
  const Poll poll = has("test_any")       ? Poll::kTestAny
                    : has("signal_fetch") ? Poll::kSignal
                    : has("fetch")        ? Poll::kFetch
                    : has("swap")         ? Poll::kSwap
                    : has("compare_swap") ? Poll::kCompareSwap
                                          : Poll::kTest;
  if (rocshmem_my_pe() == 1) {
    if (!has("barrier")) await_cue("go");
    if (!has("barrier")) rocshmem_long_atomic_set(word, kAwaited, poll == Poll::kFetch ? 1 : 0);
  } else if (has("kernel")) {
    launch(loop_kernel, 1, has("crowd") ? 64 : 1, poll, word);
    await_kernels();
  } else {
    while (!poll_once(poll, word)) has("sleepy") ? void(::usleep(20'000)) : void();
  }
  rocshmem_finalize();
}

/// One turn of a program that polls, but is never stuck.
__host__ __device__ inline void healthy_turn(bool counts, long* words) {
  if (counts) {
    rocshmem_long_atomic_fetch_add(words, 1, 0);
    return;
  }
  static_cast<void>(rocshmem_long_test(words, ROCSHMEM_CMP_EQ, 1));
  rocshmem_long_p(words, 1, 0);
  rocshmem_long_wait_until(words, ROCSHMEM_CMP_EQ, 1);
  static_cast<void>(rocshmem_long_test(words, ROCSHMEM_CMP_EQ, 1));
  rocshmem_long_p(words, 0, 0);
}

static __global__ void healthy_kernel(bool counts, long* words) {
  for (int turn = 0; turn < 1000; ++turn) healthy_turn(counts, words);
}

/// Lasts a second.
inline void healthy_loop() {
  using Clock = std::chrono::steady_clock;
  long* words = start();
  for (const auto end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;) {
    if (has("works")) {
      static_cast<void>(rocshmem_long_test(words, ROCSHMEM_CMP_EQ, 1));
      for (const std::clock_t begun = std::clock(); std::clock() - begun < CLOCKS_PER_SEC / 500;) {
      }
    } else if (has("kernel")) {
      launch(healthy_kernel, 1, 1, has("counts"), words);
      await_kernels();
    } else {
      healthy_turn(has("counts"), words);
    }
  }
  rocshmem_finalize();
}

}  // namespace scenarios
