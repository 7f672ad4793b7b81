// Many steps of decoding, in the middle of which ranks are killed, stopped or cut off.
#pragma once

#include <sstream>

#include "mishaps.hpp"

namespace test {

/// It is read from words: the seconds after which a rank is masked, how the job ends, and then any
/// number of "kill <rank> <step>", "stop <rank> <step>" and "pause <step>".
struct Plan {
  explicit Plan(const std::string& text) {
    std::istringstream words(text);
    require(bool(words >> patience >> ending), "the plan is cut short");
    int own_step = 0;
    for (std::string event; words >> event;) {
      int rank = -1;
      int step = 0;
      require((event == "pause" || words >> rank) && words >> step, "the plan is cut short");
      large_steps.insert({step, step + 1});
      if (event == "pause") pauses.insert(step);
      steps = std::max(steps, step + (event == "stop" ? 40 : 6));
      if (rank == me()) signal = event == "kill" ? SIGKILL : SIGSTOP, own_step = step;
    }
    if (signal != 0) steps = own_step + 1;
  }

  double patience = 0;
  std::string ending;
  std::set<int> large_steps;  ///< They send each rank more than a pipe or its credit holds.
  std::set<int> pauses;       ///< Before each, all ranks wait for a file "go<step>".
  int signal = 0;             ///< What this rank gets in its last step.
  int steps = 0;
};

inline std::set<int> masked_ranks(const Exchange& exchange) {
  std::set<int> masked;
  const std::vector<std::int32_t> mask = mask_of(exchange);
  for (int rank = 0; rank < exchange.ranks; ++rank) {
    if (mask[rank] != 0) masked.insert(rank);
  }
  return masked;
}

/// Sends this process the signal, if any, at some moment of the call.
template <class Call>
void queue_with_signal(Call& call, int signal) {
  std::thread sender([signal] {
    if (signal == 0) return;
    std::this_thread::sleep_for(std::chrono::microseconds(mix(::getpid()) % 4000));
    if (signal == SIGSTOP) std::printf("process %d stops\n", ::getpid());
    require(::kill(::getpid(), signal) == 0, "kill");
  });
  ok(call.queue());
  sender.join();
}

/// The results must be those of the ranks that each call has left unmasked.
inline void decode_step(const Exchange& exchange, int number, bool is_large, int signal) {
  context = "in step " + std::to_string(number);
  const std::size_t hidden = is_large ? 7168 : 128;
  Model model = plain_model(exchange, number);
  if (is_large) model.max_tokens = 48;
  Batch batch(exchange, model);
  Dispatch dispatch(batch, ANYSHMEM_KEEP_BF16, hidden);
  queue_with_signal(dispatch, number % 2 == 0 ? signal : 0);
  batch.model.masked = masked_ranks(exchange);
  batch.arrivals = batch.model.arrivals(exchange.rank);
  dispatch.verify();
  const Combine combine(batch, hidden);
  queue_with_signal(combine, number % 2 != 0 ? signal : 0);
  batch.model.masked = masked_ranks(exchange);
  combine.verify();
}

inline void await_file(const std::string& name) {
  std::printf("PE %d waits for %s\n", me(), name.c_str());
  while (::access(name.c_str(), F_OK) != 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

/// Each rank prints whom it masks. Then the job ends in one of these ways:
/// - "finalize";
/// - "rejoin": all wait for the ranks that were stopped, and decode with them again;
/// - "put", "get" or "barrier": with rank 1, which is lost;
/// - "exit" or "fail": the last rank asks for a global exit, or gets from rank 1.
inline void decode(const Plan& plan) {
  const Exchange exchange(ANYSHMEM_WORLD,
                          {48, 7168, 4, 12, ANYSHMEM_BY_TOPOLOGY, plan.patience, false, false});
  void* word = nullptr;
  ok(anyshmem_allocate(kCall, 8, 8, true, &word));
  for (int step = 0; step < plan.steps; ++step) {
    if (plan.pauses.count(step) != 0) await_file("go" + std::to_string(step));
    decode_step(exchange, step, plan.large_steps.count(step) != 0,
                step + 1 == plan.steps ? plan.signal : 0);
  }
  if (plan.ending == "put") {
    ok(anyshmem_put(kCall, word, word, 8, nullptr, 1, ANYSHMEM_NO_STREAM));
  }
  ok(anyshmem_quiet(kCall, ANYSHMEM_NO_STREAM));
  std::string masked;
  for (const int rank : masked_ranks(exchange)) masked += " " + std::to_string(rank);
  std::printf("PE %d masks%s\n", me(), masked.c_str());

  const bool is_last = exchange.rank == exchange.ranks - 1;
  if (plan.ending == "exit" && is_last) anyshmem_global_exit(9);
  if (plan.ending == "get" || (plan.ending == "fail" && is_last)) {
    anyshmem_get(kCall, word, word, 8, 1, ANYSHMEM_NO_STREAM);
  }
  if (plan.ending == "barrier") anyshmem_barrier(kCall, ANYSHMEM_WORLD, ANYSHMEM_NO_STREAM);
  if (plan.ending == "finalize" || plan.ending == "put") return;
  if (plan.ending != "rejoin") await_failure(exchange);
  ok(anyshmem_barrier(kCall, ANYSHMEM_WORLD, ANYSHMEM_NO_STREAM));
  ok(anyshmem_experts_set_mask(kCall, exchange.id, -1, false, on_stream()));
  for (int step = 100; step < 106; ++step) decode_step(exchange, step, step == 100, 0);
  require(masked_ranks(exchange).empty(), "a rank has not rejoined");
}

}  // namespace test
