// Checks and times the dispatch and combine of a mixture-of-experts layer. layer.hpp is the part
// to copy.
//
//   anyshmem-c++ -O3 moe.cpp -o moe && anyshmem-run -n 2 ./moe --tokens 4096

#include <cstdio>

#include "../common/options.hpp"
#include "../common/resources.hpp"
#include "layer.hpp"
#include "model.hpp"

namespace {

bool report_match(const moe::Model<moe::Layer, example::Job>& model, bool with_experts) {
  const std::size_t wrong = model.wrong_values(with_experts);
  if (wrong > 0) {
    std::fprintf(stderr, "PE %d: %zu values differ from the serial reference\n",
                 rocshmem::rocshmem_my_pe(), wrong);
  }
  return example::Consensus().all(wrong == 0);
}

}  // namespace

int main(int argc, char** argv) {
  moe::Shape shape{128, 7168, 256, 8, 0};
  int steps = 3;
  int iterations = 20;
  int groups = 0;
  example::Options options("Checks and times a mixture-of-experts layer's dispatch and combine.");
  options.number("--tokens", shape.tokens, 1, 1 << 18, "tokens of each PE");
  options.number("--hidden", shape.hidden, 8, 1 << 20, "bfloat16 values in a token");
  options.number("--experts", shape.experts, 1, ANYSHMEM_MAX_EXPERTS,
                 "experts of all PEs together");
  options.number("--top-k", shape.top_k, 1, ANYSHMEM_MAX_TOP_K, "experts that each token chooses");
  options.number("--groups", groups, 0, 1 << 16, "work-groups; 0 fills the device");
  options.number("--steps", steps, 1, 1 << 16, "different batches to check");
  options.number("--iterations", iterations, 1, 1 << 20, "replays to time");
  options.parse(argc, argv);

  example::choose_device();
  const example::Library library;
  moe::Model<moe::Layer, example::Job> model(shape, steps, groups > 0 ? groups : moe::full_grid());

  const auto whole_step = model.capture(true);
  for (int step = 0; step < steps; ++step) {
    if (step > 0) model.load(step);
    model.replay(whole_step.get(), 2);
    if (!report_match(model, true)) return EXIT_FAILURE;
  }

  const auto communication = model.capture(false);
  model.replay(communication.get(), 1);
  const double seconds = example::Consensus().max(model.replay(communication.get(), iterations));
  if (!report_match(model, false)) return EXIT_FAILURE;

  if (rocshmem::rocshmem_my_pe() == 0) {
    std::printf("moe: %d PEs on %s, %d tokens each of %d values, top %d of %d experts\n",
                rocshmem::rocshmem_n_pes(), example::device_properties().name, shape.tokens,
                shape.hidden, shape.top_k, shape.experts);
    std::printf("%.1f us per dispatch and combine\n", seconds / iterations * 1e6);
    std::printf("%d batches through one graph equal the serial reference\n", steps);
  }
  return EXIT_SUCCESS;
}
