// A dispatch and a combine of one rank, with their arrays, and the comparison with the model.
#pragma once

#include "job.hpp"
#include "model.hpp"

namespace test {

template <class T, class Value>
std::vector<T> for_choices(const Model& model, int rank, Value value) {
  std::vector<T> all;
  all.reserve(std::size_t(model.tokens(rank)) * model.top_k);
  for (int i = 0; i < model.tokens(rank) * model.top_k; ++i) {
    all.push_back((model.*value)(rank, i / model.top_k, i % model.top_k));
  }
  return all;
}

/// Only calls without a cap may be one launch, and the ranks differ in that.
inline int cap_of(std::uint32_t random) { return std::max(0, int(random % 8) - 4); }

/// What the calls of one batch share.
struct Batch {
  Batch(const Exchange& exchange, Model model) : exchange(exchange), model(std::move(model)) {
    routing.memory = memory.get();
  }

  const Exchange& exchange;
  Model model;
  int rank = exchange.rank;
  std::size_t tokens = model.tokens(rank);
  std::vector<Model::Arrival> arrivals = model.arrivals(rank);
  std::size_t capacity = model.expert_rows() != 0
                             ? std::size_t(model.expert_rows()) * model.groups()
                             : arrivals.size() + mix(model.seed, rank) % 3;
  anyshmem_routing routing{model.by_rank ? ANYSHMEM_BY_RANK : ANYSHMEM_BY_EXPERT,
                           model.experts,
                           model.top_k,
                           tokens,
                           std::size_t(model.max_tokens),
                           nullptr,
                           0};
  Array<std::uint8_t> memory{anyshmem_routing_bytes(&routing, model.ranks), 0x77};
};

/// Its outputs start with a value that rows without a token must keep.
class Dispatch {
 public:
  Dispatch(Batch& batch, int format, std::size_t hidden, bool repeats = false) : batch_(batch) {
    args.format = format;
    args.hidden = hidden;
    args.repeats = repeats;
    args.scale_words = words_of(format, hidden);
    args.capacity = batch.capacity;
    args.expert_rows = model_.expert_rows();
    args.multiprocessors = cap_of(mix(model_.seed, batch.rank, 6));
    std::vector<std::uint8_t> values;
    std::vector<std::uint32_t> scales(batch.tokens * args.scale_words);
    for (std::size_t token = 0; token < batch.tokens; ++token) {
      const Token given = given_token(seed_of(batch.rank, token), hidden, format);
      values.insert(values.end(), given.values.begin(), given.values.end());
      for (std::size_t word = 0; word < given.scales.size(); ++word) {
        scales[word * batch.tokens + token] = given.scales[word];
      }
    }
    args.values = (values_ = Array(values)).get();
    args.scales = {(scales_ = Array(scales)).get(), 1, batch.tokens, 0};
    args.out_values = (out_values_ = {batch.capacity * row_bytes(), kUntouched}).get();
    out_scales_ = {batch.capacity * args.scale_words, kUntouched};
    args.out_scales = {out_scales_.get(), args.scale_words, 1, 0};
    if (args.expert_rows != 0) {
      args.out_scales = {out_scales_.get(), 1, args.expert_rows,
                         args.expert_rows * args.scale_words};
    }
    if (repeats) return;
    args.choices = choices.get();
    args.out_counts = counts_.get();
    args.total_counts = totals_.get();
    args.out_ranges = ranges_.get();
    args.out_tokens = tokens_.get();
    if (!model_.by_rank) return;
    args.sends_weights = true;
    args.weights = weights_.get();
    args.out_choices = out_choices_.get();
    args.out_weights = out_weights_.get();
  }

  int queue(std::uint64_t* pending = nullptr) {
    const int status = anyshmem_experts_dispatch(kCall, batch_.exchange.id, &batch_.routing, &args,
                                                 pending, on_stream());
    if (pending != nullptr && status == ANYSHMEM_OK)
      values_.spoil(), scales_.spoil(), choices.spoil();
    return status;
  }

  /// After it has run so many `times`.
  void verify(int times = 1) const {
    std::vector<std::uint8_t> values(batch_.capacity * row_bytes(), kUntouched);
    std::vector<std::uint32_t> scales(batch_.capacity * args.scale_words, kUntouched);
    for (const Model::Arrival& arrival : batch_.arrivals) {
      const Token token =
          delivered_token(seed_of(arrival.source, arrival.token), args.hidden, args.format);
      std::copy(token.values.begin(), token.values.end(), &values[arrival.row * row_bytes()]);
      const anyshmem_scales& strides = args.out_scales;
      const std::size_t first =
          (arrival.row - arrival.group * args.expert_rows) * strides.row_stride +
          arrival.group * strides.expert_stride;
      for (std::size_t word = 0; word < token.scales.size(); ++word) {
        scales[first + word * strides.word_stride] = token.scales[word];
      }
    }
    require_equal(out_values_.read(), values, "values");
    require_equal(out_scales_.read(), scales, "scales");
    if (args.repeats) return;
    verify_counts(times);
    verify_rows();
  }

  /// Resets the rows, so that the next run cannot pass on what this one has left.
  void clear() const {
    out_values_.write(std::vector<std::uint8_t>(batch_.capacity * row_bytes(), kUntouched));
    out_scales_.write(std::vector<std::uint32_t>(batch_.capacity * args.scale_words, kUntouched));
  }

  anyshmem_dispatch_args args{};

 private:
  static constexpr int kUntouched = 99;

  [[nodiscard]] std::size_t row_bytes() const {
    return args.hidden * (args.format == ANYSHMEM_KEEP_BF16 ? 2 : 1);
  }
  [[nodiscard]] std::uint32_t seed_of(int rank, std::size_t token) const {
    return mix(model_.seed, rank, token, args.repeats, 7);
  }

  void verify_counts(int times) const {
    std::vector<std::int32_t> counts(model_.groups());
    std::vector<std::int32_t> totals(model_.groups(), kUntouched);
    std::vector<std::int64_t> ranges(std::size_t(model_.groups()) * model_.ranks);
    for (const Model::Arrival& arrival : batch_.arrivals) {
      ++counts[arrival.group];
      totals[arrival.group] += times;
      ++ranges[arrival.group * model_.ranks + arrival.source];
    }
    std::int64_t first = 0;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (args.expert_rows != 0 && i % model_.ranks == 0) first = 0;
      const std::int64_t count = ranges[i];
      ranges[i] |= first << 32;
      first += count;
    }
    require_equal(counts_.read(), counts, "counts");
    require_equal(totals_.read(), totals, "total counts");
    require_equal(ranges_.read(), ranges, "ranges");
  }

  void verify_rows() const {
    std::vector<std::int32_t> tokens(batch_.capacity, kUntouched);
    std::vector<std::int64_t> local(row_choices_, -1);
    std::vector<float> weights(row_choices_, kUntouched);
    for (const auto& [source, token, group, row] : batch_.arrivals) {
      tokens[row] = token;
      for (int k = 0; model_.by_rank && k < model_.top_k; ++k) {
        const bool is_here = model_.rank_of(source, token, k) == batch_.rank;
        weights[row * model_.top_k + k] = is_here ? model_.weight(source, token, k) : 0;
        if (!is_here) continue;
        local[row * model_.top_k + k] = model_.choice(source, token, k) % model_.local_experts();
      }
    }
    require_equal(tokens_.read(), tokens, "tokens");
    require_equal(out_choices_.read(), local, "choices");
    require_equal(out_weights_.read(), weights, "weights");
  }

  Batch& batch_;
  const Model& model_ = batch_.model;
  std::size_t row_choices_ = model_.by_rank ? batch_.capacity * model_.top_k : 0;
  Array<std::uint8_t> values_{0, 0};
  Array<std::uint32_t> scales_{0, 0};
  Array<float> weights_{for_choices<float>(model_, batch_.rank, &Model::weight)};
  Array<std::uint8_t> out_values_{0, 0};
  Array<std::uint32_t> out_scales_{0, 0};
  Array<std::int32_t> counts_{std::size_t(model_.groups()), kUntouched};
  Array<std::int32_t> totals_{std::size_t(model_.groups()), kUntouched};
  Array<std::int64_t> ranges_{std::size_t(model_.groups()) * model_.ranks, kUntouched};
  Array<std::int32_t> tokens_{batch_.capacity, kUntouched};
  Array<std::int64_t> out_choices_{row_choices_, kUntouched};
  Array<float> out_weights_{row_choices_, kUntouched};

 public:
  Array<std::int64_t> choices{for_choices<std::int64_t>(model_, batch_.rank, &Model::choice)};
};

class Combine {
 public:
  Combine(const Batch& batch, std::size_t hidden) : batch_(batch), hidden_(hidden) {
    std::vector<std::uint16_t> values(batch.capacity * hidden, 0xffff);
    std::vector<float> row_weights(batch.capacity * model_.top_k);
    for (const auto& [source, token, group, row] : batch.arrivals) {
      const std::uint32_t seed = mix(model_.seed, batch.rank, group, source, token);
      const std::vector<std::uint16_t> result = made_up_row(seed, hidden, false);
      std::copy(result.begin(), result.end(), &values[row * hidden]);
      for (int k = 0; k < model_.top_k; ++k) row_weights[row * model_.top_k + k] = share(seed, k);
    }
    args.hidden = hidden;
    args.values = (values_ = Array(values)).get();
    args.capacity = batch.capacity;
    args.choices = choices.get();
    args.out_values = sums_.get();
    args.multiprocessors = cap_of(mix(model_.seed, batch.rank, 8));
    for (const int i : {0, 1}) {
      if (!has_bias(i)) continue;
      args.biases[i] = (biases_[i] = Array(bias(i))).get();
    }
    if (!model_.by_rank) args.weights = weights_.get();
    args.sums_weights = model_.by_rank && model_.seed % 2 == 0;
    args.row_weights = (row_weights_ = Array(row_weights)).get();
    args.out_weights = out_weights_.get();
  }

  int queue(std::uint64_t* pending = nullptr) const {
    const int status = anyshmem_experts_combine(kCall, batch_.exchange.id, &batch_.routing, &args,
                                                pending, on_stream());
    if (pending != nullptr && status == ANYSHMEM_OK) values_.spoil();
    return status;
  }

  void verify() const {
    std::vector<float> sums(batch_.tokens * hidden_);
    std::vector<float> weights(batch_.tokens * model_.top_k);
    for (const int i : {0, 1}) {
      if (has_bias(i)) add(sums.data(), 1, bias(i));
    }
    for (int token = 0; token < int(batch_.tokens); ++token) {
      Sum sum{&sums[token * hidden_], &weights[token * model_.top_k]};
      for (const std::vector<int>& part :
           model_.parts(batch_.rank, token, batch_.exchange.leaders)) {
        if (batch_.exchange.is_near(model_.rank_of(batch_.rank, token, part[0]))) {
          add_result(sum, token, part[0]);
          continue;
        }
        std::vector<float> values(hidden_);
        std::vector<float> shares(model_.top_k);
        for (const int k : part) add_result({values.data(), shares.data()}, token, k);
        for (std::size_t i = 0; i < hidden_; ++i) sum.values[i] += widen(narrow(values[i]));
        for (int i = 0; i < model_.top_k; ++i) sum.weights[i] += shares[i];
      }
    }
    std::vector<std::uint16_t> rounded(sums.size());
    std::transform(sums.begin(), sums.end(), rounded.begin(), narrow);
    require_equal(sums_.read(), rounded, "sums");
    if (args.sums_weights) require_equal(out_weights_.read(), weights, "summed weights");
    sums_.spoil();
  }

  anyshmem_combine_args args{};

 private:
  struct Sum {
    float* values;
    float* weights;
  };

  static void add(float* sums, float weight, const std::vector<std::uint16_t>& row) {
    for (std::size_t i = 0; i < row.size(); ++i) sums[i] = std::fma(weight, widen(row[i]), sums[i]);
  }
  void add_result(Sum sum, int token, int k) const {
    const int rank = batch_.rank;
    const std::uint32_t seed = mix(model_.seed, model_.rank_of(rank, token, k),
                                   model_.group_of(rank, token, k), rank, token);
    add(sum.values, model_.by_rank ? 1 : model_.weight(rank, token, k),
        made_up_row(seed, hidden_, false));
    for (int i = 0; i < model_.top_k; ++i) sum.weights[i] += share(seed, i);
  }
  static float share(std::uint32_t seed, int k) { return float(mix(seed, k, 9) % 100) / 7; }
  [[nodiscard]] bool has_bias(int i) const { return mix(model_.seed, i, 10) % 3 == 0; }
  [[nodiscard]] std::vector<std::uint16_t> bias(int i) const {
    return made_up_row(mix(model_.seed, batch_.rank, i, 11), batch_.tokens * hidden_, false);
  }

  const Batch& batch_;
  const Model& model_ = batch_.model;
  std::size_t hidden_;
  Array<std::uint16_t> values_{0, 0};
  Array<std::uint16_t> biases_[2] = {{0, 0}, {0, 0}};
  Array<float> weights_{for_choices<float>(model_, batch_.rank, &Model::weight)};
  Array<float> row_weights_{0, 0};
  Array<std::uint16_t> sums_{batch_.tokens * hidden_, 0xffff};
  Array<float> out_weights_{batch_.tokens * model_.top_k, -1};

 public:
  Array<std::int64_t> choices{for_choices<std::int64_t>(model_, batch_.rank, &Model::choice)};
};

}  // namespace test
