// Programs with a bug: PEs that disagree, and calls with wrong arguments.
#pragma once

#include <array>
#include <thread>

#include "stage.hpp"

namespace scenarios {

/// A broadcast, or with a negative root a barrier.
static __global__ void broadcast_kernel(long* words, int count, int root) {
  if (root < 0) {
    rocshmem_barrier_all_wg();
  } else {
    rocshmem_ctx_long_broadcast_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words, words, count,
                                   root);
  }
}

inline void broadcast(long* words, int count, int root) {
  if (has("kernel")) {
    launch(broadcast_kernel, 1, 64, words, count, root);
    await_kernels();
  } else if (has("stream")) {
    if (root < 0) {
      rocshmem_barrier_all_on_stream(nullptr);
    } else {
      rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, words, words, count * sizeof(long), root,
                                      nullptr);
    }
    await_kernels();
  } else if (root < 0) {
    rocshmem_barrier_all();
  } else {
    rocshmem_ctx_long_broadcast(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words, words, count,
                                root);
  }
}

/// Broadcasts six words in place, as a tile of so many rows.
static __global__ void tile_kernel(long* words, std::size_t rows) {
  namespace core = anyshmem::detail;
  const std::size_t strides[] = {4, 1};
  const std::size_t start[] = {0, 0};
  const std::size_t end[] = {rows, 6 / rows};
  core::broadcast_tile(core::Thread{}, {"tile_broadcast"}, core::TeamHandle::kWorld,
                       {words, words, strides, strides, start, end, 2, sizeof(long)}, 0);
}

/// The last PE differs from the others.
inline void mismatch() {
  long* words = start();
  auto* large = static_cast<long*>(rocshmem_malloc(1 << 22));
  const bool odd = rocshmem_my_pe() == rocshmem_n_pes() - 1;
  const rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
  rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;

  if (has("malloc")) rocshmem_malloc(odd ? 64 << 20 : 100);
  if (has("free")) rocshmem_free(odd ? large : words);
  if (has("kind")) broadcast(words, 4, odd ? -1 : 0);
  if (has("count")) broadcast(large, odd ? 4000 : 4, 0);
  if (has("large")) broadcast(large, odd ? 500'000 : 400'000, 0);
  if (has("root")) broadcast(words, 4, odd ? 1 : 0);
  if (has("finalize") && !odd) rocshmem_barrier_all();
  if (has("split")) rocshmem_team_split_2d(team, odd ? 1 : 2, nullptr, 0, &team, nullptr, 0, &team);
  if (has("operation") && odd) rocshmem_ctx_long_max_reduce(ctx, team, words, words, 3);
  if (has("operation") && !odd) rocshmem_ctx_long_sum_reduce(ctx, team, words, words, 3);
  if (has("tile")) {
    launch(tile_kernel, 1, 1, large, std::size_t{odd ? 3U : 2U});
    await_kernels();
  }
  if (has("pair")) {
    const std::array<std::size_t, 2> offsets{0, 8};
    const std::array<std::size_t, 2> sent{2, 2};
    const std::array<std::size_t, 2> expected{odd ? 3U : 2U, 2};
    rocshmem_ctx_long_alltoallv(ctx, team, large, expected.data(), offsets.data(), words,
                                sent.data(), offsets.data());
  }
  rocshmem_finalize();
  tell_error();
}

static __global__ void barrier_by_each_thread() { rocshmem_barrier_all(); }

/// PE 0 has two callers in a barrier, which its peer never joins.
inline void two_callers() {
  long* words = start();
  if (rocshmem_my_pe() != 0) {
    rocshmem_long_wait_until(words, ROCSHMEM_CMP_EQ, 1);
  } else if (has("host")) {
    std::thread other([] { rocshmem_barrier_all(); });
    rocshmem_barrier_all();
    other.join();
  } else {
    has("groups") ? launch(broadcast_kernel, 2, 64, words, 0, -1)
                  : launch(barrier_by_each_thread, 1, 64);
    await_kernels();
  }
  rocshmem_finalize();
}

inline void alltoall_in_place() {
  long* words = start();
  rocshmem_ctx_long_alltoall(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words, words, 1);
  rocshmem_finalize();
}

/// One call that is right as it stands. A scenario spoils one field.
struct Access {
  enum Kind { kPut, kAtomic, kWait };
  Kind kind;
  long* dest;
  const long* source;
  long count;
  int pe;
  int comparison;
  rocshmem_ctx_t ctx;

  __host__ __device__ void operator()() const {
    if (kind == kPut) rocshmem_ctx_long_put(ctx, dest, source, count, pe);
    if (kind == kAtomic) rocshmem_long_atomic_add(dest, 1, pe);
    if (kind == kWait) rocshmem_long_wait_until(dest, comparison, 0);
  }
};

static __global__ void access_kernel(Access access) {
  if (blockIdx.x == 3) access();
}

inline void misuse() {
  long* words = start();
  auto* freed = static_cast<long*>(rocshmem_malloc(80));
  rocshmem_free(freed);
  Access access{Access::kPut, words, words + 8, 2, 0, ROCSHMEM_CMP_EQ, ROCSHMEM_CTX_DEFAULT};

  if (has("pe")) access.pe = 77;
  if (has("outside")) REQUIRE(hipMalloc(&access.dest, 16) == hipSuccess);
  if (has("overrun")) access.dest = words + kWords - 1;
  if (has("source_overrun")) access.source = words + kWords - 1;
  if (has("null_source")) access.source = nullptr;
  if (has("negative")) access.count = -1;
  if (has("freed")) access.dest = freed;
  if (has("misaligned")) {
    access.kind = Access::kAtomic;
    access.dest = reinterpret_cast<long*>(reinterpret_cast<char*>(words) + 4);
  }
  if (has("comparison")) {
    access.kind = Access::kWait;
    access.comparison = 77;
  }
  if (has("context")) {
    rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
    REQUIRE(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 1, nullptr, 0, &team) == 0);
    REQUIRE(rocshmem_team_create_ctx(team, 0, &access.ctx) == 0);
    rocshmem_team_destroy(team);
  }
  if (has("finalized")) rocshmem_finalize();

  if (has("double_free")) {
    rocshmem_free(freed);
  } else if (has("kernel")) {
    launch(access_kernel, 5, 64, access);
    await_kernels();
  } else {
    access();
  }
  tell_error();
  anyshmem::clear_error();
  rocshmem_long_p(words, 5, 0);
  tell("then reads " + std::to_string(rocshmem_long_g(words, 0)));
  if (!has("no_finalize")) rocshmem_finalize();
}

/// Ignores the results of its splits.
inline void bad_splits() {
  long* words = start();
  const auto split = [](rocshmem_team_t parent, int first, int stride, int size) {
    rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
    rocshmem_team_split_strided(parent, first, stride, size, nullptr, 0, &team);
    return team;
  };
  rocshmem_team_t destroyed = split(ROCSHMEM_TEAM_WORLD, 0, 1, 1);
  rocshmem_team_destroy(destroyed);
  split(destroyed, 0, 1, 1);
  split(ROCSHMEM_TEAM_INVALID, 0, 1, 1);
  split(ROCSHMEM_TEAM_WORLD, 0, 1, 0);
  split(ROCSHMEM_TEAM_WORLD, 0, 0, 2);
  rocshmem_team_t team = split(ROCSHMEM_TEAM_WORLD, 0, 1, 2);
  rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, team, words, words, 1);
}

enum Divergence { kNone, kSomeLeave, kOtherDest, kOtherSource, kOwnStack };

static __global__ void divergent_kernel(long* words, Divergence divergence, bool by_wave) {
  const bool odd = threadIdx.x % 32 == 5;
  if (divergence == kSomeLeave && odd) return;
  const long on_stack = 1;
  long* dest = words + (divergence == kOtherDest && odd ? 1 : 0);
  const long* source =
      divergence == kOwnStack ? &on_stack : words + (divergence == kOtherSource && odd ? 9 : 8);
  by_wave ? rocshmem_long_put_wave(dest, source, 1, 0) : rocshmem_long_put_wg(dest, source, 1, 0);
}

inline void divergent() {
  const Divergence divergence = has("leave")    ? kSomeLeave
                                : has("dest")   ? kOtherDest
                                : has("source") ? kOtherSource
                                : has("stack")  ? kOwnStack
                                                : kNone;
  launch(divergent_kernel, 1, 64, start(), divergence, has("wave"));
  await_kernels();
  rocshmem_finalize();
}

inline void dereference() {
  tell("reads " + std::to_string(*static_cast<volatile long*>(start())));
  rocshmem_finalize();
}

inline void before_init() { rocshmem_malloc(8); }

}  // namespace scenarios
