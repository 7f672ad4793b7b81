// Drives the layer as a model would, from graphs, with a stand-in for the experts.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../common/owners.hpp"
#include "batch.hpp"
#include "shape.hpp"

namespace moe {

template <class Received>
__global__ void run_experts(Shape shape, Received received, int pe, int pes) {
  const int per_pe = shape.experts_per_pe(pes);
  const int first = pe * per_pe;
  for (int expert = first; expert < first + per_pe && expert < shape.experts; ++expert) {
    const Span span = received.span(expert - first);
    Value* matrix = received.rows + static_cast<std::size_t>(span.first) * shape.hidden;
    const std::size_t values = static_cast<std::size_t>(span.count) * shape.hidden;
    for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < values;
         i += static_cast<std::size_t>(gridDim.x) * blockDim.x) {
      matrix[i] = __float2bfloat16(__bfloat162float(matrix[i]) + bias_of(expert));
    }
  }
}

/// Enough work-groups to fill this PE's share of the device.
inline int full_grid() { return 8 * example::device_properties().multiProcessorCount; }

/// Every call is collective. The PEs all start with the batch of step 0.
template <class Layer, class Job>
class Model {
 public:
  /// Has room for the batches of the first `steps` steps, whatever `shape.capacity` says.
  Model(const Shape& shape, int steps, int groups)
      : shape_(with_room(shape, steps)), groups_(groups) {
    load(0);
    enqueue(true);  // Loads the kernels, which a capture must not do.
    stream_.synchronize();
  }

  void load(int step) {
    batch_ = make_batch(shape_, Job::my_pe(), step);
    tokens_.upload(batch_.tokens);
    choices_.upload({batch_.choices.begin(), batch_.choices.end()});
    weights_.upload(batch_.weights);
  }

  /// A graph of the whole step, or of its communication alone.
  [[nodiscard]] example::Owned<hipGraphExec_t> capture(bool with_experts) {
    return stream_.capture([&] { enqueue(with_experts); });
  }

  /// Returns the seconds that the replays took on this PE.
  double replay(hipGraphExec_t graph, int times) {
    output_.set_bytes(0xFF);  // Not a number, which equals no reference.
    return stream_.time([&] {
      for (int i = 0; i < times; ++i) HIP_CHECK(hipGraphLaunch(graph, stream_.get()));
    });
  }

  /// How many of this PE's values the last replay got wrong.
  [[nodiscard]] std::size_t wrong_values(bool with_experts) const {
    return count_wrong(shape_, batch_, output_.download(), with_experts);
  }

 private:
  static Shape with_room(Shape shape, int steps) {
    if (shape.top_k > shape.experts) example::fail("a token cannot choose more experts than exist");
    shape.capacity = 0;
    for (int step = 0; step < steps; ++step) {
      shape.capacity = std::max(shape.capacity, rows_needed(shape, Job::n_pes(), step));
    }
    return shape;
  }

  void enqueue(bool with_experts) {
    layer_.dispatch(tokens_.get(), choices_.get(), stream_.get());
    if (with_experts) {
      run_experts<<<groups_, kThreads, 0, stream_.get()>>>(shape_, layer_.received(), Job::my_pe(),
                                                           Job::n_pes());
    }
    layer_.combine(output_.get(), choices_.get(), weights_.get(), stream_.get());
  }

  Shape shape_;
  int groups_;
  Layer layer_{shape_, groups_};
  Batch batch_;
  example::SymmetricIn<Job, Value> tokens_{static_cast<std::size_t>(shape_.tokens) * shape_.hidden};
  example::SymmetricIn<Job, Value> output_{tokens_.size()};
  example::SymmetricIn<Job, typename Layer::Choice> choices_{
      static_cast<std::size_t>(shape_.choices())};
  example::SymmetricIn<Job, float> weights_{choices_.size()};
  example::StreamIn<Job> stream_;
};

}  // namespace moe
