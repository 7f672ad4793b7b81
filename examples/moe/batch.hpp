// Made-up input for the layer, and the serial reference.
//
// Tokens and the experts' results are whole numbers that bfloat16 holds exactly, and weights are
// sixteenths. So sums are exact in any order, and the check can ask for equal bits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "shape.hpp"

namespace moe {

/// The stand-in for an expert's network adds this to each value.
__host__ __device__ inline float bias_of(int expert) {
  return static_cast<float>(expert % 256 - 128);
}

/// One PE's input for one step.
struct Batch {
  std::vector<int> choices;
  std::vector<float> weights;
  std::vector<Value> tokens;
};

inline std::mt19937 generator_for(int pe, int step) {
  std::seed_seq seed{pe, step};
  return std::mt19937(seed);
}

/// Distinct experts for each token. Popularity falls off by Zipf's law: of 256 experts, the
/// favourite is drawn some 60 times as often as the last.
inline std::vector<int> make_choices(const Shape& shape, int pe, int step) {
  std::vector<double> popularity(shape.experts);
  for (int rank = 0; rank < shape.experts; ++rank) popularity[rank] = 1.0 / (rank + 4);
  std::shuffle(popularity.begin(), popularity.end(), generator_for(-1, step));
  std::discrete_distribution<int> draw(popularity.begin(), popularity.end());
  std::mt19937 random = generator_for(pe, step);
  std::vector<int> choices;
  for (int i = 0; i < shape.choices(); ++i) {
    int expert = draw(random);
    while (std::count(choices.end() - i % shape.top_k, choices.end(), expert) > 0) {
      expert = draw(random);
    }
    choices.push_back(expert);
  }
  return choices;
}

inline Batch make_batch(const Shape& shape, int pe, int step) {
  Batch batch{make_choices(shape, pe, step), std::vector<float>(shape.choices()),
              std::vector<Value>(static_cast<std::size_t>(shape.tokens) * shape.hidden)};
  std::mt19937 random = generator_for(pe, step);
  for (float& weight : batch.weights) weight = static_cast<float>(1 + random() % 8) / 16;
  std::vector<Value> levels;
  for (int level = -64; level < 64; ++level) {
    levels.push_back(__float2bfloat16(static_cast<float>(level)));
  }
  std::uint32_t state = random();  // A cheaper generator, for tens of millions of values.
  for (Value& value : batch.tokens) {
    state = state * 1664525U + 1013904223U;
    value = levels[state >> 25];
  }
  return batch;
}

/// The most rows that any PE receives in that step.
inline int rows_needed(const Shape& shape, int pes, int step) {
  std::vector<int> rows(pes);
  for (int pe = 0; pe < pes; ++pe) {
    for (const int expert : make_choices(shape, pe, step))
      ++rows[expert / shape.experts_per_pe(pes)];
  }
  return *std::max_element(rows.begin(), rows.end());
}

/// How many values of `output` differ from a serial computation, with the experts or without.
inline std::size_t count_wrong(const Shape& shape, const Batch& batch,
                               const std::vector<Value>& output, bool experts_ran) {
  std::size_t wrong = 0;
  for (int token = 0; token < shape.tokens; ++token) {
    // The sum of weight * (value + bias) over the token's experts, with the value factored out.
    float scale = 0;
    float shift = 0;
    for (int i = token * shape.top_k; i < (token + 1) * shape.top_k; ++i) {
      scale += batch.weights[i];
      if (experts_ran) shift += batch.weights[i] * bias_of(batch.choices[i]);
    }
    const std::size_t first = static_cast<std::size_t>(token) * shape.hidden;
    for (std::size_t i = first; i < first + shape.hidden; ++i) {
      const Value expected = __float2bfloat16(scale * __bfloat162float(batch.tokens[i]) + shift);
      wrong += __bfloat162float(output[i]) == __bfloat162float(expected) ? 0 : 1;
    }
  }
  return wrong;
}

}  // namespace moe
