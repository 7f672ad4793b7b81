// A mixture-of-experts layer that is made of puts and gets in kernels. Unlike that of examples/moe
// it runs on a rival too, so it measures the device interface. It fits the example's Model.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_runtime.h>

#include <cstddef>
#include <string>

#include "../../examples/moe/shape.hpp"
#include "job.hpp"

namespace moe {

constexpr int kMaxExperts = 1024;
constexpr int kMaxTopK = 8;
constexpr int kPlanThreads = 1024;
constexpr int kGroupsPerMultiprocessor = 4;  // Limits registers, so that enough waves are resident.
constexpr int kPackValues = 8;

/// As many values as one load brings.
struct alignas(16) Pack {
  Value values[kPackValues];
};

/// What the kernels share. A PE's rows are sorted by expert, then by the PE that sent them, so
/// each expert finds one dense matrix.
struct Buffers {
  Value* rows;      // [capacity][hidden]
  Span* spans;      // [experts]: where each expert's rows are, on its PE
  int* my_counts;   // [experts]: how many of this PE's tokens chose each expert
  int* all_counts;  // [pes][experts]: the same from every PE
  int* my_first;    // [experts]: where this PE's tokens start among each expert's rows
  int* ranks;       // [tokens][top_k]: each choice's place among this PE's for that expert

  [[nodiscard]] __device__ int row_of(const int* choices, int choice) const {
    return my_first[choices[choice]] + ranks[choice];
  }
};

/// One work-group gives every choice a row of its own on the expert's PE. No PE gets past the
/// exchange of counts before all have finished the step before, so the rows are free again.
static __global__ void __launch_bounds__(kPlanThreads)
    plan(Shape shape, Buffers buffers, const int* choices) {
  __shared__ int counts[kMaxExperts];
  const int thread = static_cast<int>(threadIdx.x);
  const int expert = thread;
  const bool has_expert = expert < shape.experts;
  if (has_expert) counts[expert] = 0;
  __syncthreads();
  for (int i = thread; i < shape.choices(); i += static_cast<int>(blockDim.x)) {
    buffers.ranks[i] = atomicAdd(&counts[choices[i]], 1);
  }
  __syncthreads();
  if (has_expert) buffers.my_counts[expert] = counts[expert];
  nvshmemx_int_fcollect_block(NVSHMEM_TEAM_WORLD, buffers.all_counts, buffers.my_counts,
                              shape.experts);

  int before_mine = 0;
  int total = 0;
  if (has_expert) {
    for (int pe = 0; pe < nvshmem_n_pes(); ++pe) {
      if (pe == nvshmem_my_pe()) before_mine = total;
      total += buffers.all_counts[pe * shape.experts + expert];
    }
    counts[expert] = total;
  }
  __syncthreads();
  if (!has_expert) return;
  int first = 0;
  for (int e = expert - expert % shape.experts_per_pe(nvshmem_n_pes()); e < expert; ++e) {
    first += counts[e];
  }
  const int room = first < shape.capacity ? shape.capacity - first : 0;
  buffers.spans[expert] = {first, total < room ? total : room};
  buffers.my_first[expert] = first + before_mine;
}

/// A wave puts a token straight into its row. Neighbouring waves send the same token, which
/// therefore comes from memory once.
static __global__ void __launch_bounds__(kThreads, kGroupsPerMultiprocessor)
    send(Shape shape, Buffers buffers, const Value* tokens, const int* choices) {
  const int waves = static_cast<int>(gridDim.x * blockDim.x / warpSize);
  const int wave = static_cast<int>((blockIdx.x * blockDim.x + threadIdx.x) / warpSize);
  const int experts_per_pe = shape.experts_per_pe(nvshmem_n_pes());
  const std::size_t hidden = shape.hidden;
  for (int choice = wave; choice < shape.choices(); choice += waves) {
    const int row = buffers.row_of(choices, choice);
    if (row >= shape.capacity) continue;
    nvshmemx_putmem_nbi_warp(buffers.rows + row * hidden, tokens + choice / shape.top_k * hidden,
                             hidden * sizeof(Value), choices[choice] / experts_per_pe);
  }
}

// The shared memory of an AMD GPU holds only one work-group of the next kernel.
#if defined(__HIP__)
constexpr int kSummingGroups = 1;
#else
constexpr int kSummingGroups = kGroupsPerMultiprocessor;
#endif

/// A work-group gets one slice of each of a token's results into shared memory, and adds them up.
/// Were the results put back instead, each would cross device memory three times and not once.
static __global__ void __launch_bounds__(kThreads, kSummingGroups)
    sum(Shape shape, Buffers buffers, Value* output, const int* choices, const float* weights) {
  __shared__ uint4 storage[kMaxTopK][kThreads];  // Shared memory takes no type with a constructor.
  __shared__ float factors[kMaxTopK];
  const int thread = static_cast<int>(threadIdx.x);
  const int experts_per_pe = shape.experts_per_pe(nvshmem_n_pes());
  const int packs = shape.hidden / kPackValues;
  const int slices = (packs + kThreads - 1) / kThreads;
  const auto* rows = reinterpret_cast<const Pack*>(buffers.rows);

  for (int job = static_cast<int>(blockIdx.x); job < shape.tokens * slices;
       job += static_cast<int>(gridDim.x)) {
    const int token = job / slices;
    const int start = job % slices * kThreads;
    const int length = packs - start < kThreads ? packs - start : kThreads;
    for (int k = thread / warpSize; k < shape.top_k; k += kThreads / warpSize) {
      const int choice = token * shape.top_k + k;
      const int row = buffers.row_of(choices, choice);
      const bool kept = row < shape.capacity;
      if (thread % warpSize == 0) factors[k] = kept ? weights[choice] : 0.0F;
      if (!kept) continue;
      nvshmemx_getmem_warp(storage[k], rows + static_cast<std::size_t>(row) * packs + start,
                           length * sizeof(Pack), choices[choice] / experts_per_pe);
    }
    __syncthreads();
    if (thread < length) {
      float sums[kPackValues] = {};
      Pack pack;
      for (int k = 0; k < shape.top_k; ++k) {
        if (factors[k] == 0.0F) continue;
        const uint4 bits = storage[k][thread];
        memcpy(static_cast<void*>(&pack), &bits, sizeof(pack));
        for (int v = 0; v < kPackValues; ++v) {
          sums[v] += factors[k] * __bfloat162float(pack.values[v]);
        }
      }
      for (int v = 0; v < kPackValues; ++v) pack.values[v] = __float2bfloat16(sums[v]);
      reinterpret_cast<Pack*>(output)[static_cast<std::size_t>(token) * packs + start + thread] =
          pack;
    }
    __syncthreads();
  }
}

/// Every call is collective. `choices` and `weights` are [tokens][top_k] in device memory; `tokens`
/// and `output` are [tokens][hidden], aligned to 16 bytes.
class PutLayer {
 public:
  using Choice = int;

  struct Received {
    Value* rows;
    const Span* spans;

    [[nodiscard]] __device__ Span span(int local_expert) const { return spans[local_expert]; }
  };

  /// No kernel waits for another work-group, so any number of `groups` will do.
  PutLayer(const Shape& shape, int groups) : shape_(checked(shape)), groups_(groups) {}

  void dispatch(const Value* tokens, const int* choices, hipStream_t stream) const {
    plan<<<1, plan_threads(), 0, stream>>>(shape_, buffers(), choices);
    send<<<groups_, kThreads, 0, stream>>>(shape_, buffers(), tokens, choices);
    nvshmemx_barrier_all_on_stream(stream);  // Every row has arrived.
  }

  void combine(Value* output, const int* choices, const float* weights, hipStream_t stream) const {
    nvshmemx_barrier_all_on_stream(stream);  // Every expert has finished.
    sum<<<groups_, kThreads, 0, stream>>>(shape_, buffers(), output, choices, weights);
  }

  [[nodiscard]] Received received() const {
    const int per_pe = shape_.experts_per_pe(nvshmem_n_pes());
    return {rows_.get(), spans_.get() + nvshmem_my_pe() * per_pe};
  }

 private:
  static Shape checked(const Shape& shape) {
    if (shape.hidden % kPackValues != 0) example::fail("the hidden size must be a multiple of 8");
    if (shape.experts > kMaxExperts || shape.top_k > kMaxTopK) {
      example::fail("at most " + std::to_string(kMaxExperts) + " experts and top " +
                    std::to_string(kMaxTopK) + " are supported");
    }
    return shape;
  }

  /// A thread for each expert, and more where there is much to count.
  [[nodiscard]] int plan_threads() const {
    return shape_.experts <= kThreads && shape_.choices() <= kThreads ? kThreads : kPlanThreads;
  }

  [[nodiscard]] Buffers buffers() const {
    return {rows_.get(),       spans_.get(),    my_counts_.get(),
            all_counts_.get(), my_first_.get(), ranks_.get()};
  }

  Shape shape_;
  int groups_;
  std::size_t experts_ = shape_.experts;
  bench::Symmetric<Value> rows_{static_cast<std::size_t>(shape_.capacity) * shape_.hidden};
  bench::Symmetric<Span> spans_{experts_};
  bench::Symmetric<int> my_counts_{experts_};
  bench::Symmetric<int> all_counts_{experts_ * nvshmem_n_pes()};
  bench::Symmetric<int> my_first_{experts_};
  bench::Symmetric<int> ranks_{static_cast<std::size_t>(shape_.choices())};
};

}  // namespace moe
