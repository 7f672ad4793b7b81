// Calls that are wrong, and ranks that fall silent or die.
#pragma once

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "properties.hpp"

namespace test {

inline constexpr anyshmem_experts_options kSmall{8, 256,   4,    12, ANYSHMEM_BY_TOPOLOGY,
                                                 0, false, false};

inline Model plain_model(const Exchange& exchange, std::uint32_t seed = 1) {
  return {seed, exchange.ranks, 12, 4, 6, false, false, false};
}

inline void refused(int status, const std::string& words, int line = __builtin_LINE()) {
  require(status == ANYSHMEM_REFUSED && last_error().find(words) != std::string::npos,
          "wanted '" + words + "', but got '" + last_error() + "'", line);
}

inline void step(const Exchange& exchange, const Model& model) {
  Batch batch(exchange, model);
  Dispatch dispatch(batch, ANYSHMEM_KEEP_BF16, 256);
  const Combine combine(batch, 256);
  ok(dispatch.queue());
  ok(combine.queue());
  dispatch.verify();
  combine.verify();
}

/// None of them sends anything, so the exchange still works afterwards.
inline void refusals() {
  anyshmem_experts none = 0;
  anyshmem_experts_options options = kSmall;
  options.hidden += me() == 1 ? 128 : 0;
  refused(anyshmem_experts_create(kCall, ANYSHMEM_WORLD, &options, &none),
          me() == 1 ? "hidden size: rank 1 has 384, but rank 0 has 256" : "but rank 1 has 384");
  options = {ANYSHMEM_MAX_TOKENS, ANYSHMEM_MAX_HIDDEN, 16, 12, 0, 0, false, false};
  refused(anyshmem_experts_create(kCall, ANYSHMEM_WORLD, &options, &none), "has no room");
  refused(anyshmem_experts_check(kCall, none), "exchange 0 is invalid");

  const Exchange exchange(ANYSHMEM_WORLD, kSmall);
  const Exchange other(ANYSHMEM_WORLD, kSmall);
  Batch batch(exchange, plain_model(exchange));
  Dispatch dispatch(batch, ANYSHMEM_TO_FP8, 256);
  const Combine combine(batch, 256);
  const auto with = [&](auto& field, auto value) {
    const auto kept = std::exchange(field, value);
    const int status = dispatch.queue();
    field = kept;
    return status;
  };
  refused(with(batch.routing.tokens, 7),
          "rank " + std::to_string(me()) + " has 7 tokens, but the most is 6");
  refused(with(batch.routing.top_k, 17), "top-k is 17, but must be from 1 to 16");
  refused(with(batch.routing.experts, 13), "13 experts, but the exchange was made for 12");
  refused(with(dispatch.args.hidden, 136), "is 136, but must be a multiple of 128");
  refused(with(dispatch.args.hidden, 1 << 16), "has room for 0 such tokens");
  refused(with(dispatch.args.format, 5), "format is 5");
  refused(with(dispatch.args.choices, nullptr), "choices is null");
  refused(with(dispatch.args.values, static_cast<const char*>(dispatch.args.values) + 8),
          "misaligned");
  refused(combine.queue(), "is stale: no dispatch has made it");
  refused(anyshmem_experts_set_mask(kCall, exchange.id, 1, true, on_stream()), "masks no rank");

  Dispatch again(batch, ANYSHMEM_KEEP_BF16, 8, true);
  std::uint64_t pending[3];
  ok(dispatch.queue(&pending[0]));
  ok(again.queue(&pending[1]));
  refused(combine.queue(&pending[2]), "only two can be under way");
  receive(exchange, pending[0]);
  receive(exchange, pending[1]);
  refused(anyshmem_experts_receive(kCall, exchange.id, pending[0], on_stream()), "is not pending");
  refused(anyshmem_experts_combine(kCall, other.id, &batch.routing, &combine.args, nullptr,
                                   on_stream()),
          "is stale: another exchange has made it");
  ok(combine.queue());
  dispatch.verify();
  again.verify();
  combine.verify();
}

[[noreturn]] inline void await_failure(const Exchange& exchange) {
  for (int i = 0; i < 1000 && anyshmem_experts_check(kCall, exchange.id) != ANYSHMEM_JOB_FAILED;
       ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  require(anyshmem_job_has_failed(), "the job has not failed");
  std::puts("the job has failed");
  std::_Exit(EXIT_SUCCESS);
}

/// Rank 1 makes the mistake. The job must fail on every rank, and the caller reads the words.
inline void fault(const std::string& mistake) {
  const Exchange exchange(ANYSHMEM_WORLD, kSmall);
  const auto makes = [&](const char* name) { return exchange.rank == 1 && mistake == name; };
  Batch batch(exchange, plain_model(exchange));
  Batch earlier(exchange, plain_model(exchange));
  ok(Dispatch(earlier, ANYSHMEM_KEEP_BF16, 128).queue());
  Dispatch dispatch(batch, makes("format") ? ANYSHMEM_TO_FP8 : ANYSHMEM_KEEP_BF16,
                    makes("hidden") ? 256 : 128);
  const Combine combine(makes("routing") ? earlier : batch, 128);
  std::vector<std::int64_t> choices = dispatch.choices.read();
  choices[9] = makes("expert") ? 12 : makes("negative") ? -2 : 11 - choices[9];
  if (makes("expert") || makes("negative")) dispatch.choices.write(choices);
  if (makes("choice")) combine.choices.write(choices);
  if (makes("rows")) dispatch.args.expert_rows = 1;
  if (makes("absent")) await_failure(exchange);
  if (makes("destroy")) anyshmem_experts_destroy(kCall, exchange.id);
  if (makes("call")) Combine(earlier, 128).queue();
  // Only a graph still runs after the failure.
  const Graph graph([&] {
    dispatch.queue();
    combine.queue();
  });
  graph.launch();
  synchronize();
  if (makes("expert")) {
    std::uint16_t first = 0;
    check(hipMemcpy(&first, combine.args.out_values, sizeof first, hipMemcpyDeviceToHost));
    require(std::isnan(widen(first)), "a sum after a fault is a number");
  }
  await_failure(exchange);
}

inline std::set<int> all_but(int rank, int ranks) {
  std::set<int> others;
  for (int other = 0; other < ranks; ++other) others.insert(other);
  others.erase(rank);
  return others;
}

inline std::vector<std::int32_t> mask_of(const Exchange& exchange) {
  const Array<std::int32_t> mask(exchange.ranks, -1);
  ok(anyshmem_experts_get_mask(kCall, exchange.id, mask.get(), on_stream()));
  return mask.read();
}

/// Rank 1 "dies" or "sleeps" between a dispatch and its combine, or all "mask" it by hand. One
/// that "is-missed" dies, and the others then wait for it in a barrier.
inline void loss(const std::string& how) {
  anyshmem_experts_options options = kSmall;
  options.mask_after_s = how == "sleeps" ? 1.5 : 100;
  const Exchange exchange(ANYSHMEM_WORLD, options);
  const Exchange bystander(ANYSHMEM_WORLD, kSmall);
  step(exchange, plain_model(exchange));
  Batch batch(exchange, plain_model(exchange, 2));
  Dispatch dispatch(batch, ANYSHMEM_KEEP_BF16, 256);
  const Combine combine(batch, 256);
  ok(dispatch.queue());
  dispatch.verify();
  ok(anyshmem_barrier(kCall, ANYSHMEM_WORLD, ANYSHMEM_NO_STREAM));
  if (exchange.rank == 1) {
    if (how == "dies" || how == "is-missed") require(::kill(::getpid(), SIGKILL) == 0, "kill");
    // It wakes when the others have gone on, and must neither hang nor disturb them.
    ok(anyshmem_barrier(kCall, ANYSHMEM_WORLD, ANYSHMEM_NO_STREAM));
    ok(combine.queue());
    std::vector<std::int32_t> all_others(exchange.ranks, 1);
    all_others[1] = 0;
    require_equal(mask_of(exchange), all_others, "the late rank's mask");
    batch.model.masked = all_but(1, exchange.ranks);
    combine.verify();
    return;
  }
  if (how == "mask") ok(anyshmem_experts_set_mask(kCall, exchange.id, 1, true, on_stream()));
  ok(combine.queue());
  batch.model.masked = {1};
  combine.verify();
  for (std::uint32_t seed = 0; seed < 8; ++seed) {
    Model model = plain_model(exchange, seed);
    model.masked = {1};
    step(exchange, model);
    if (seed == 3 && how != "dies") ok(anyshmem_barrier(kCall, ANYSHMEM_WORLD, ANYSHMEM_NO_STREAM));
  }
  std::vector<std::int32_t> only_that(exchange.ranks);
  only_that[1] = 1;
  require_equal(mask_of(exchange), only_that, "the mask");
}

/// Rank 1 misses so many steps, or with none is masked by hand and goes on calling. Then all
/// unmask.
inline void a_masked_rank_rejoins(int missed) {
  anyshmem_experts_options options = kSmall;
  options.mask_after_s = missed == 0 ? 100 : 1;
  const Exchange exchange(ANYSHMEM_WORLD, options);
  for (std::uint32_t seed = 0; seed < 2; ++seed) step(exchange, plain_model(exchange, seed));
  Model model = plain_model(exchange, 7);
  model.masked = me() == 1 ? all_but(1, exchange.ranks) : std::set{1};
  if (me() != 1 && missed == 0)
    ok(anyshmem_experts_set_mask(kCall, exchange.id, 1, true, on_stream()));
  if (missed == 0) step(exchange, model);
  for (int i = 0; me() != 1 && i < missed; ++i) step(exchange, model);
  ok(anyshmem_barrier(kCall, ANYSHMEM_WORLD, ANYSHMEM_NO_STREAM));
  ok(anyshmem_experts_set_mask(kCall, exchange.id, -1, false, on_stream()));
  for (std::uint32_t seed = 10; seed < 14; ++seed) step(exchange, plain_model(exchange, seed));
  require_equal(mask_of(exchange), std::vector<std::int32_t>(exchange.ranks), "the mask");
}

/// Rank 0 has masked rank 1 already, and is a call ahead of the ranks that still wait for rank 1.
/// They are silent for as long as they wait, yet rank 0 must not mask them.
inline void waiting_ranks_are_not_masked() {
  anyshmem_experts_options options = kSmall;
  options.mask_after_s = 1.5;
  const Exchange exchange(ANYSHMEM_WORLD, options);
  Model model = plain_model(exchange);
  model.masked = {1};
  if (me() == 0) ok(anyshmem_experts_set_mask(kCall, exchange.id, 1, true, on_stream()));
  if (me() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  if (me() != 1) {
    Batch batch(exchange, model);
    Dispatch first(batch, ANYSHMEM_KEEP_BF16, 8);
    Dispatch second(batch, ANYSHMEM_KEEP_BF16, 8, true);
    std::uint64_t pending = 0;
    ok(first.queue(&pending));
    receive(exchange, pending);
    synchronize();
    if (me() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    ok(second.queue());
    first.verify();
    second.verify();
  }
  ok(anyshmem_barrier(kCall, ANYSHMEM_WORLD, ANYSHMEM_NO_STREAM));
}

}  // namespace test
