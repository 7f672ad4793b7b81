// Calls that are right, of seeded shapes, against the model.
#pragma once

#include <random>

#include "calls.hpp"

namespace test {

/// Comes out the same on every rank.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + int(engine_() % (high - low + 1)); }
  bool one_in(int n) { return between(1, n) == 1; }
  int format() { return between(ANYSHMEM_KEEP_BF16, ANYSHMEM_TO_FP8_UE8M0); }
  std::size_t hidden(int format, int most) {
    const int step = format == ANYSHMEM_KEEP_BF16 ? 8 : 128;
    return std::size_t(step) * between(1, most / step);
  }
  Model model(int ranks, int most_tokens, int most_experts) {
    return {std::uint32_t(engine_()),
            ranks,
            between(1, most_experts),
            between(1, 16),
            between(0, most_tokens),
            one_in(2),
            one_in(2)};
  }

 private:
  std::mt19937 engine_;
};

inline void describe(const Model& model) {
  context = "(seed " + std::to_string(model.seed) + (model.by_rank ? ", by rank, " : ", ") +
            std::to_string(model.max_tokens) + " tokens, top " + std::to_string(model.top_k) +
            " of " + std::to_string(model.experts) + ")";
}

inline void receive(const Exchange& exchange, std::uint64_t pending) {
  ok(anyshmem_experts_receive(kCall, exchange.id, pending, on_stream()));
}

/// The layout and the count say what a dispatch by rank will bring.
inline void verify_counts(const Batch& batch) {
  const Model& model = batch.model;
  const Array choices(for_choices<std::int64_t>(model, batch.rank, &Model::choice));
  const Array<std::int32_t> per_expert(model.experts, -1);
  const Array<std::int32_t> per_rank(model.ranks, -1);
  const Array<std::uint8_t> in_rank(batch.tokens * model.ranks, 7);
  const anyshmem_layout_args layout{
      model.experts,    model.top_k,    batch.tokens, choices.get(),
      per_expert.get(), per_rank.get(), nullptr,      reinterpret_cast<bool*>(in_rank.get())};
  ok(anyshmem_experts_layout(kCall, batch.exchange.id, &layout, on_stream()));
  std::vector<std::int32_t> counts(model.local_experts(), -1);
  anyshmem_count_args count{
      model.experts, batch.tokens, per_expert.get(), per_rank.get(), counts.data(), 0, 0};
  ok(anyshmem_experts_count(kCall, batch.exchange.id, &count, on_stream()));

  std::vector<std::int32_t> wanted(model.local_experts());
  std::vector<std::uint8_t> is_there(batch.tokens * model.ranks);
  int most = 0;
  for (int rank = 0; rank < model.ranks; ++rank) {
    most = std::max(most, model.tokens(rank));
    for (const int expert : for_choices<int>(model, rank, &Model::choice)) {
      if (expert >= 0 && expert / model.local_experts() == batch.rank)
        ++wanted[expert % model.local_experts()];
    }
    for (const Model::Arrival& arrival : model.arrivals(rank)) {
      if (arrival.source == batch.rank) is_there[arrival.token * model.ranks + rank] = 1;
    }
  }
  require_equal(counts, wanted, "counts for the host");
  require_equal(in_rank.read(), is_there, "in_rank");
  require(count.out_rows == batch.arrivals.size() && int(count.out_max_tokens) == most,
          "the count");
}

/// A forward and a backward pass, in as many rounds as they take.
inline void whole_calls(const Exchange& exchange, const Model& model, Dice& dice, int most_hidden) {
  describe(model);
  Batch batch(exchange, model);
  if (model.by_rank) verify_counts(batch);
  const int format = dice.format();
  const int other_format = dice.format();
  Dispatch first(batch, format, dice.hidden(format, most_hidden));
  const Combine combine(batch, dice.hidden(ANYSHMEM_KEEP_BF16, most_hidden));
  Dispatch again(batch, other_format, dice.hidden(other_format, most_hidden), true);
  ok(first.queue());
  ok(combine.queue());
  ok(again.queue());
  first.verify();
  combine.verify();
  again.verify();
}

/// Each half spoils its inputs once it is sent, and a new call starts whenever one is received.
inline void pipelined_calls(const Exchange& exchange, Dice& dice, int most_tokens) {
  Batch a(exchange, dice.model(exchange.ranks, most_tokens, 40));
  Batch b(exchange, dice.model(exchange.ranks, most_tokens, 40));
  describe(a.model);
  const int format = dice.format();
  Dispatch a_out(a, format, dice.hidden(format, 640));
  Dispatch b_out(b, ANYSHMEM_KEEP_BF16, 256);
  Dispatch a_again(a, ANYSHMEM_TO_FP8, 128, true);
  const Combine a_back(a, 136);
  const Combine b_back(b, 512);
  std::uint64_t pending[2];
  ok(a_out.queue(&pending[0]));
  ok(b_out.queue(&pending[1]));
  const int first = exchange.rank % 2;
  receive(exchange, pending[first]);
  receive(exchange, pending[1 - first]);
  ok(a_back.queue(&pending[0]));
  ok(b_back.queue(&pending[1]));
  receive(exchange, pending[0]);
  ok(a_again.queue(&pending[0]));
  receive(exchange, pending[1]);
  receive(exchange, pending[0]);
  a_out.verify();
  b_out.verify();
  a_back.verify();
  b_back.verify();
  a_again.verify();
}

/// A graph of an odd number of calls meets another set at each replay.
inline void replayed_calls(const Exchange& exchange, const Model& model) {
  describe(model);
  Batch batch(exchange, model);
  Dispatch dispatch(batch, ANYSHMEM_TO_FP8, 256);
  const Combine combine(batch, 264);
  Dispatch again(batch, ANYSHMEM_KEEP_BF16, 72, true);
  const Graph graph([&] {
    ok(dispatch.queue());
    ok(combine.queue());
    ok(again.queue());
  });
  int times = 0;
  for (const int replays : {1, 2, 6}) {
    for (int i = 0; i < replays; ++i) graph.launch();
    dispatch.verify(times += replays);
    combine.verify();
    again.verify();
    dispatch.clear();
    again.clear();
  }
}

inline void any_shape(anyshmem_team team, Dice& dice) {
  for (const int movement : {ANYSHMEM_PUSH, ANYSHMEM_PULL}) {
    const Exchange exchange(team, {12, 640, 16, ANYSHMEM_MAX_EXPERTS, movement, 0, false, false});
    for (int i = 0; i < 6; ++i)
      whole_calls(exchange, dice.model(exchange.ranks, 40, 40), dice, 1280);
    // Several tiles of the plan and batches of a work-group, and then the most experts.
    Model large = dice.model(exchange.ranks, 0, 9);
    large.max_tokens = dice.between(520, 700);
    large.top_k = dice.between(1, 3);
    whole_calls(exchange, large, dice, 128);
    large = dice.model(exchange.ranks, 70, 1);
    large.experts = ANYSHMEM_MAX_EXPERTS / exchange.ranks * exchange.ranks;
    large.is_packed = true;
    whole_calls(exchange, large, dice, 128);
    for (int i = 0; i < 3; ++i) pipelined_calls(exchange, dice, 12);
    replayed_calls(exchange, dice.model(exchange.ranks, 30, 20));
    const Exchange with_masks(team, {12, 640, 16, 40, movement, 1000, false, false});
    pipelined_calls(with_masks, dice, 12);
    replayed_calls(with_masks, dice.model(exchange.ranks, 12, 20));
    const Exchange halved(team, {4, 640, 16, 40, movement, 0, false, true});
    for (int i = 0; i < 3; ++i) whole_calls(halved, dice.model(exchange.ranks, 6, 40), dice, 640);
    replayed_calls(halved, dice.model(exchange.ranks, 4, 20));
  }
}

/// The odd and the even PEs each have an exchange, which is not in the heap.
inline void any_shape_in_halves(Dice& dice) {
  const int pes = anyshmem_n_pes(kCall, ANYSHMEM_WORLD);
  anyshmem_team halves[2] = {};
  for (int start = 0; start < std::min(pes, 2); ++start) {
    ok(anyshmem_split_team(kCall, ANYSHMEM_WORLD, start, 2, (pes + 1 - start) / 2, &halves[start]));
  }
  any_shape(halves[me() % 2], dice);
  ok(anyshmem_destroy_team(kCall, halves[me() % 2]));
}

/// Nodes are runs of `node_size` PEs.
inline void a_token_crosses_once_for_each_node(int node_size, bool by_rank) {
  constexpr std::size_t kRowBytes = 512;
  const Exchange exchange(ANYSHMEM_WORLD, {8, 256, 8, 24, ANYSHMEM_PUSH, 0, true, false});
  const int own_node = exchange.rank / node_size;
  Model model{5, exchange.ranks, 24, 8, 20, by_rank};
  model.is_ragged = false;
  Batch batch(exchange, model);
  Dispatch dispatch(batch, ANYSHMEM_KEEP_BF16, kRowBytes / 2);
  const Combine combine(batch, kRowBytes / 2);
  ok(dispatch.queue());
  ok(combine.queue());
  dispatch.verify();
  combine.verify();
  std::vector<anyshmem_traffic> out(exchange.ranks);
  std::vector<anyshmem_traffic> back(exchange.ranks);
  ok(anyshmem_experts_traffic(kCall, exchange.id, out.data(), back.data()));
  std::vector<std::uint64_t> moved(exchange.ranks);
  std::vector<std::uint64_t> wanted(exchange.ranks);
  // Within the node each rank has a count, and each other node has one at its first rank.
  const auto place = [&](int rank) {
    return rank / node_size == own_node ? rank : rank / node_size * node_size;
  };
  for (int rank = 0; rank < exchange.ranks; ++rank) {
    moved[place(rank)] += rank / node_size == own_node ? out[rank].stored : out[rank].sent;
  }
  for (int token = 0; token < model.max_tokens; ++token) {
    std::set<int> places;
    for (int k = 0; k < model.top_k; ++k)
      places.insert(place(model.rank_of(exchange.rank, token, k)));
    places.erase(exchange.rank);
    for (const int each : places) wanted[each] += kRowBytes;
  }
  require_equal(moved, wanted, "the bytes of tokens");

  // This rank sums for those of its own local rank, and sends each of their tokens back once.
  for (int rank = 0; rank < exchange.ranks; ++rank) {
    const bool is_client = rank != exchange.rank && (rank - exchange.rank) % node_size == 0;
    moved[rank] = back[rank].sent;
    wanted[rank] = 0;
    for (int token = 0; is_client && token < model.max_tokens; ++token) {
      bool came = false;
      for (int k = 0; k < model.top_k; ++k)
        came |= model.rank_of(rank, token, k) / node_size == own_node;
      wanted[rank] += came ? kRowBytes : 0;
    }
  }
  require_equal(moved, wanted, "the bytes of results");
}

/// The program's copy waits for the combine inside the GPU's runtime, and must not hold up the
/// proxy.
inline void copy_behind_a_combine() {
  const Exchange exchange(ANYSHMEM_WORLD, {16, 1024, 4, 12, ANYSHMEM_BY_TOPOLOGY, 0, false, false});
  Batch batch(exchange, {1, exchange.ranks, 12, 4, 16, false, false, false});
  Dispatch dispatch(batch, ANYSHMEM_KEEP_BF16, 1024);
  const Combine combine(batch, 1024);
  ok(dispatch.queue());
  dispatch.verify();
  std::vector<std::uint16_t> sums(batch.tokens * 1024);
  for (int i = 0; i < 4; ++i) {
    ok(anyshmem_experts_combine(kCall, exchange.id, &batch.routing, &combine.args, nullptr, 0));
    check(hipMemcpy(sums.data(), combine.args.out_values, sums.size() * 2, hipMemcpyDeviceToHost));
    combine.verify();
    synchronize();
  }
}

/// The shapes of a large model, which are too slow for the cpu device.
inline void full_size(Dice& dice) {
  for (const int movement : {ANYSHMEM_PUSH, ANYSHMEM_PULL}) {
    const Exchange exchange(ANYSHMEM_WORLD, {128, 7168, 8, 256, movement, 0, false, false});
    for (const int tokens : {8, 128, 300}) {
      const bool by_rank = tokens > 128;
      const Model model{std::uint32_t(dice.between(0, 999)),
                        exchange.ranks,
                        256,
                        8,
                        tokens,
                        by_rank,
                        true,
                        false};
      describe(model);
      Batch batch(exchange, model);
      Dispatch dispatch(batch, by_rank ? ANYSHMEM_KEEP_BF16 : ANYSHMEM_TO_FP8, 7168);
      Combine combine(batch, 7168);
      dispatch.args.multiprocessors = combine.args.multiprocessors = 0;
      constexpr int kTimes = 50;
      for (int i = 0; i < kTimes; ++i) ok(dispatch.queue()), ok(combine.queue());
      dispatch.verify(kTimes);
      combine.verify();
    }
  }
}

}  // namespace test
