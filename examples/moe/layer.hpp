// The communication of a mixture-of-experts layer whose experts are spread over the PEs.
//
//   layer.dispatch(tokens, choices, stream);       // each token goes to the experts it chose
//   ... run the experts on layer.received(), in place ...
//   layer.combine(output, choices, weights, stream);  // and gets the weighted sum of their results
//
// Neither call waits for the device, and nothing that changes between steps passes through the
// host, so a step can be captured in a graph and replayed with other tokens and choices.
#pragma once

#include <anyshmem/experts.hpp>

#include <algorithm>
#include <cstdint>

#include "../common/resources.hpp"
#include "shape.hpp"

namespace moe {

/// Every call is collective. `choices` and `weights` are [tokens][top_k], and `tokens` and `output`
/// are [tokens][hidden]. Any memory of the device will do for them, and for the layer's own arrays.
class Layer {
 public:
  using Choice = std::int64_t;

  /// What a dispatch has brought: a dense matrix of rows for each of this PE's experts.
  struct Received {
    Value* rows;
    const std::int32_t* counts;
    const std::int64_t* ranges;

    [[nodiscard]] __device__ Span span(int local_expert) const {
      const std::int64_t from_first_pe = ranges[local_expert * rocshmem::rocshmem_n_pes()];
      return {static_cast<int>(from_first_pe >> 32), counts[local_expert]};
    }
  };

  /// The calls use at most so many `multiprocessors`, with one work-group on each.
  Layer(const Shape& shape, int multiprocessors)
      : shape_(shape), multiprocessors_(multiprocessors) {
    routing_.memory = routing_memory_.get();
  }

  void dispatch(const Value* tokens, const Choice* choices, hipStream_t stream) {
    anyshmem::experts::Dispatch args{};
    args.format = ANYSHMEM_KEEP_BF16;
    args.hidden = shape_.hidden;
    args.values = tokens;
    args.choices = choices;
    args.capacity = shape_.capacity;
    args.out_values = rows_.get();
    args.out_counts = counts_.get();
    args.out_ranges = ranges_.get();
    args.multiprocessors = multiprocessors_;
    check(anyshmem::experts::dispatch(exchange_, routing_, args, stream));
  }

  void combine(Value* output, const Choice* choices, const float* weights,
               hipStream_t stream) const {
    anyshmem::experts::Combine args{};
    args.hidden = shape_.hidden;
    args.values = rows_.get();
    args.capacity = shape_.capacity;
    args.choices = choices;
    args.weights = weights;
    args.out_values = output;
    args.multiprocessors = multiprocessors_;
    check(anyshmem::experts::combine(exchange_, routing_, args, stream));
  }

  [[nodiscard]] Received received() const { return {rows_.get(), counts_.get(), ranges_.get()}; }

 private:
  /// More tokens than this travel in several rounds, which bounds the exchange's memory.
  static constexpr std::size_t kRoundTokens = 1024;

  static void check(int status) {
    if (status != 0) example::fail(anyshmem::last_error());
  }

  Shape shape_;
  int multiprocessors_;
  std::size_t tokens_ = shape_.tokens;
  std::size_t local_experts_ = shape_.experts_per_pe(rocshmem::rocshmem_n_pes());
  anyshmem::experts::Exchange exchange_{
      rocshmem::ROCSHMEM_TEAM_WORLD,
      {std::min(tokens_, kRoundTokens), static_cast<std::size_t>(shape_.hidden), shape_.top_k,
       shape_.experts, ANYSHMEM_BY_TOPOLOGY, 0, false, true}};
  anyshmem::experts::Routing routing_{
      ANYSHMEM_BY_EXPERT, shape_.experts, shape_.top_k, tokens_, tokens_, nullptr, 0};
  example::Symmetric<char> routing_memory_{
      anyshmem::experts::routing_bytes(routing_, rocshmem::ROCSHMEM_TEAM_WORLD)};
  example::Symmetric<Value> rows_{static_cast<std::size_t>(shape_.capacity) * shape_.hidden};
  example::Symmetric<std::int32_t> counts_{local_experts_};
  example::Symmetric<std::int64_t> ranges_{local_experts_ * rocshmem::rocshmem_n_pes()};
};

}  // namespace moe
