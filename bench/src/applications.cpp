// The mixture-of-experts example as a benchmark. A size is that of one PE's tokens.

#include <algorithm>
#include <memory>

#include "../../examples/moe/model.hpp"
#include "case.hpp"
#include "put_layer.hpp"
#include "workspace.hpp"

namespace bench {
namespace {

constexpr int kHidden = 7168;
constexpr int kExperts = 256;
constexpr int kTopK = 8;
constexpr std::size_t kTokenBytes = kHidden * sizeof(moe::Value);

Trial time_moe(const Workspace& space, std::size_t bytes, int groups) {
  struct State {
    State(const moe::Shape& shape, int groups) : model(shape, 1, groups) {}
    moe::Model<moe::PutLayer, Job> model;
    example::Owned<hipGraphExec_t> communication = model.capture(false);
  };
  const int tokens = std::max(1, static_cast<int>(bytes / kTokenBytes));
  const auto state =
      std::make_shared<State>(moe::Shape{tokens, kHidden, kExperts, kTopK, 0}, groups);
  const auto run = [state](int iterations) {
    return state->model.replay(state->communication.get(), iterations);
  };
  const auto verify = [state] {
    const bool timed_step_is_right = state->model.wrong_values(false) == 0;
    // Only a step with the experts in it shows that each token reached the right one.
    state->model.replay(state->model.capture(true).get(), 1);
    return timed_step_is_right && state->model.wrong_values(true) == 0;
  };
  return {{groups, moe::kThreads}, bytes * (kTopK + 2) * space.pes, run, verify};
}

Trial moe_on_full_grid(Workspace& space, std::size_t bytes) {
  return time_moe(space, bytes, moe::full_grid());
}

Trial moe_on_few_groups(Workspace& space, std::size_t bytes) { return time_moe(space, bytes, 32); }

}  // namespace

std::vector<Case> application_cases() {
  const auto make = [](const char* name, const char* description,
                       const std::vector<std::size_t>& headline, auto prepare) {
    return Case{name, description, Unit::kMicroseconds, Sizes::kHeadlineOnly, headline, prepare};
  };
  return {
      make("moe", "mixture-of-experts dispatch and combine, 128 and 4096 tokens",
           {128 * kTokenBytes, 4096 * kTokenBytes}, moe_on_full_grid),
      make("moe_32", "the same on 32 work-groups, which leaves room to compute",
           {128 * kTokenBytes}, moe_on_few_groups),
  };
}

}  // namespace bench
