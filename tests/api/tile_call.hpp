// A call on tiles as a value, which a kernel of any group can make.
#pragma once

#include "support/kernel.hpp"

namespace anyshmem::test::tiles {

constexpr int kDimensions = 3;
using Floats = std::vector<float>;

struct Coordinates {
  long values[kDimensions];

  [[nodiscard]] __host__ __device__ long get(int d) const { return values[d]; }
};

struct Tensor {
  using element_type = float;
  static constexpr int ndim = kDimensions;
  float* data;
  Coordinates strides;

  [[nodiscard]] __device__ float* data_handle() const { return data; }
  [[nodiscard]] __device__ long stride(int d) const { return strides.get(d); }
};

enum class Verb { kPut, kGet, kBroadcast, kAllgather, kSum, kMin, kMax };

/// One call, with a context unless that is the default one.
struct TileCall {
  Verb verb;
  Tensor dest;
  Tensor source;
  Coordinates start;
  Coordinates end;
  int pe = 0;  ///< Or the root.
  rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
  unsigned threads = 1;  ///< Up to 32 are a wave, and more a work-group.
  bool has_context = false;
  int result = ROCSHMEM_SUCCESS;

#define TILE_CALL(name, ...)                                                          \
  return has_context ? rocshmem_ctx_tile_##name(ROCSHMEM_CTX_DEFAULT, __VA_ARGS__, 0) \
                     : rocshmem_tile_##name(__VA_ARGS__, 0)
#define TILE_CALLS(scope)                                                                     \
  [[nodiscard]] __device__ int call##scope() const {                                          \
    switch (verb) {                                                                           \
      case Verb::kPut: TILE_CALL(put##scope, dest, source, start, end, pe);                   \
      case Verb::kGet: TILE_CALL(get##scope, dest, source, start, end, pe);                   \
      case Verb::kBroadcast: TILE_CALL(broadcast##scope, team, dest, source, start, end, pe); \
      case Verb::kAllgather: TILE_CALL(allgather##scope, team, dest, source, start, end);     \
      case Verb::kSum: TILE_CALL(sum_reduce##scope, team, dest, source, start, end, pe);      \
      case Verb::kMin: TILE_CALL(min_reduce##scope, team, dest, source, start, end, pe);      \
      default: TILE_CALL(max_reduce##scope, team, dest, source, start, end, pe);              \
    }                                                                                         \
  }
  TILE_CALLS()
  TILE_CALLS(_wave)
  TILE_CALLS(_wg)
#undef TILE_CALLS
#undef TILE_CALL

  __device__ void operator()(Verifier verify) const {
    verify((threads == 1 ? call() : threads <= 32 ? call_wave() : call_wg()) == result);
    if (result != ROCSHMEM_SUCCESS || thread_in_group() != 0) return;
    if (verb == Verb::kPut) rocshmem_quiet();
    verify(rocshmem_tile_collective_wait(team, 0) == ROCSHMEM_SUCCESS);
    verify(rocshmem_ctx_tile_collective_wait(ROCSHMEM_CTX_DEFAULT, team, 0) == ROCSHMEM_SUCCESS);
  }

  void run() const { run_in_kernel(*this, 1, threads); }
};

}  // namespace anyshmem::test::tiles
