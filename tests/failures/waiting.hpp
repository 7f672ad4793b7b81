// PEs that wait for PE 2, which is late, or never comes.
#pragma once

#include <dlfcn.h>
#include <sys/wait.h>

#include <array>
#include <thread>

#include "stage.hpp"

namespace scenarios {

inline constexpr int kLatePe = 2;
inline constexpr long kAwaited = 42;

static __global__ void wait_kernel(const long* word) {
  rocshmem_long_wait_until(word, ROCSHMEM_CMP_EQ, kAwaited);
}

/// Never ends by itself, even if its calls return.
static __global__ void poll_kernel(const long* word) {
  while (rocshmem_long_test(word, ROCSHMEM_CMP_EQ, kAwaited) == 0) {
  }
}

static __global__ void barrier_kernel() { rocshmem_barrier_all_wg(); }

/// Only the last work-group can end the others' wait.
static __global__ void crowded_kernel(long* word) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == gridDim.x - 1) rocshmem_long_p(word, kAwaited, rocshmem_my_pe());
  rocshmem_long_wait_until(word, ROCSHMEM_CMP_EQ, kAwaited);
}

inline void begin_barrier() {
  if (has("kernel")) {
    launch(barrier_kernel, 1, 64);
  } else if (has("stream")) {
    rocshmem_barrier_all_on_stream(nullptr);
  } else {
    rocshmem_barrier_all();
  }
}

inline void begin_wait(long* word) {
  if (has("two_threads")) {
    launch(wait_kernel, 1, 2, word);
  } else if (has("kernel")) {
    launch(has("poll") ? poll_kernel : wait_kernel, 4, 64, word);
  } else if (has("stream")) {
    rocshmem_signal_wait_until_on_stream(reinterpret_cast<std::uint64_t*>(word), ROCSHMEM_CMP_EQ,
                                         kAwaited, nullptr);
  } else {
    rocshmem_long_wait_until(word, ROCSHMEM_CMP_EQ, kAwaited);
  }
}

/// Leaves a thread waiting for input, with the stream's lock held.
inline void read_from(std::FILE* stream) {
  std::thread([stream] { static_cast<void>(std::getc(stream)); }).detach();
  // This takes every stream's lock, as exit() does since glibc 2.38.
  at_the_end.step = [] { static_cast<void>(std::fflush(nullptr)); };
}

inline std::FILE* silent_pipe() {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  std::FILE* stream = ::fdopen(ends[0], "r");
  REQUIRE(stream != nullptr);
  return stream;
}

/// What the late PE does on the cue, if not its duty.
inline void desert(long* word) {
  if (has("busy")) launch(wait_kernel, 1, 1, word);
  std::printf("unflushed words of PE %d\n", kLatePe);
  if (has("exit")) std::exit(0);
  if (has("exit_3")) {
    // As a destructor that frees device memory does. A GPU's runtime may be gone by then.
    at_the_end.step = [] { static_cast<void>(hipDeviceSynchronize()); };
    std::exit(3);
  }
  if (has("abort")) std::abort();
  if (has("misuse")) rocshmem_long_p(word, 1, 77);
  if (has("global_exit_0")) rocshmem_global_exit(0);
  if (has("global_exit_5")) rocshmem_global_exit(5);
}

/// Returns the word that was waited for.
inline long* wait_for_late_pe(long* words) {
  long* word = words + 2;
  write_word(word, 7);
  rocshmem_barrier_all();
  tell("is ready as process " + std::to_string(::getpid()));
  if (rocshmem_my_pe() == kLatePe) {
    await_cue("go");
    desert(word);
    if (has("barrier")) begin_barrier();
    for (int pe = 0; pe < kLatePe && !has("barrier"); ++pe) rocshmem_long_p(word, kAwaited, pe);
    rocshmem_quiet();
  } else {
    if (has("reading")) read_from(stdin);
    if (has("piping")) read_from(silent_pipe());
    std::printf("unflushed words of PE %d\n", rocshmem_my_pe());
    has("barrier") ? begin_barrier() : begin_wait(word);
  }
  await_kernels();
  return word;
}

inline void late() {
  wait_for_late_pe(start());
  tell_error();
  rocshmem_finalize();
}

/// Waits while another thread holds the dynamic loader's lock.
inline void wait_beside_dlopen() {
  long* word = start();
  const auto load = [] { REQUIRE(::dlopen(STUCK_LIBRARY, RTLD_NOW) != nullptr); };
  if (has("host")) {
    std::thread(load).detach();
    await_cue("loading");
    begin_wait(word);
  } else {
    begin_wait(word);
    ::usleep(200'000);  // The kernel starts.
    load();
  }
}

/// With ANYSHMEM_ON_ERROR=return: outlives PE 2, and goes on in a job without it.
inline void survive() {
  long* own = nullptr;
  long* word = start();
  rocshmem_ctx_t ctx = ROCSHMEM_CTX_INVALID;
  REQUIRE(rocshmem_team_create_ctx(ROCSHMEM_TEAM_WORLD, 0, &ctx) == 0);
  word = wait_for_late_pe(word);
  tell_error();
  REQUIRE(rocshmem_ctx_my_pe(ctx) == first_rank());
  REQUIRE(rocshmem_malloc(8) == nullptr);
  rocshmem_barrier_all();
  const int me = rocshmem_my_pe();
  REQUIRE(me == first_rank() && read_word(word) == 7);
  REQUIRE(hipMalloc(&own, sizeof *own) == hipSuccess);
  write_word(own, read_word(word) + me);
  rocshmem_finalize();

  REQUIRE(join_by_id(me, kLatePe, saved_id()) == 0 && anyshmem::last_error() == nullptr);
  word = static_cast<long*>(rocshmem_calloc(2, sizeof(long)));
  launch(wait_kernel, 1, 1, word);
  rocshmem_long_put(word + 1, own, 1, 1 - me);
  rocshmem_fence();
  rocshmem_long_p(word, kAwaited, 1 - me);
  await_kernels();
  REQUIRE(read_word(word + 1) == 7 + 1 - me && anyshmem::last_error() == nullptr);
  REQUIRE(hipFree(own) == hipSuccess);
  rocshmem_finalize();
  tell("has survived");
}

/// PEs 0 and 2 make a collective whose ranks are not their numbers, and PE 2 is late.
inline void late_in_subset() {
  long* words = start();
  rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
  REQUIRE(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 2, -2, 2, nullptr, 0, &team) == 0);
  if (rocshmem_my_pe() != 0) await_cue("go");
  if (team != ROCSHMEM_TEAM_INVALID && has("team")) {
    rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, team, words, words, 1);
  } else if (team != ROCSHMEM_TEAM_INVALID) {
    rocshmem_ctx_long_sum_to_all(ROCSHMEM_CTX_DEFAULT, words, words, 1, 0, 1, 2, nullptr, nullptr);
  }
  rocshmem_finalize();
}

inline void crowded() {
  launch(crowded_kernel, 100'000, 32, start());
  await_kernels();
  rocshmem_finalize();
}

/// Ends the job from a static destructor, with calls that the thread has made before.
inline void finalize_in_exit() {
  static long* const words = start();
  static constexpr auto kCalls = [] {
    write_word(words, 1);
    rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words, words, 1);
    REQUIRE(read_word(words) == rocshmem_n_pes());
    REQUIRE(rocshmem_malloc(std::size_t{1} << 60) == nullptr);
    tell_error();
  };
  kCalls();
  if (has("busy")) launch(wait_kernel, 1, 1, words + 1);
  at_the_end.step = [] {
    rocshmem_long_p(words + 1, kAwaited, rocshmem_my_pe());
    kCalls();
    rocshmem_finalize();
  };
  std::exit(has("exit_3") ? 3 : 0);
}

inline void no_finalize() {
  start();
  if (!has("child")) return;
  const pid_t child = ::fork();
  if (child == 0) std::exit(0);
  int status = -1;
  REQUIRE(::waitpid(child, &status, 0) == child && status == 0);
  rocshmem_finalize();
}

inline void all_exit() {
  start();
  rocshmem_global_exit(5);
}

}  // namespace scenarios
