// What a layer and the model around it share.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_runtime.h>

namespace moe {

using Value = __hip_bfloat16;

constexpr int kThreads = 256;

struct Shape {
  int tokens;    // of each PE
  int hidden;    // values in a token
  int experts;   // of all PEs together
  int top_k;     // experts that a token chooses
  int capacity;  // rows that a PE can receive

  [[nodiscard]] __host__ __device__ int choices() const { return tokens * top_k; }
  [[nodiscard]] __host__ __device__ int experts_per_pe(int pes) const {
    return (experts + pes - 1) / pes;
  }
};

/// The rows of a PE that hold one expert's tokens.
struct Span {
  int first;
  int count;
};

}  // namespace moe
