// Runs one scenario of dispatch and combine on every PE: <name> [<argument>].
#include "decoding.hpp"
#include "mishaps.hpp"
#include "properties.hpp"

int main(int argc, char** argv) {
  using namespace test;  // NOLINT(google-build-using-namespace)
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  const std::string name = argc > 1 ? argv[1] : "";
  const std::string argument = argc > 2 ? argv[2] : "1";
  anyshmem_init_options options{};
  options.version = ANYSHMEM_VERSION;
  ok(anyshmem_init(kCall, &options));
  if (name == "shapes") {
    Dice dice(std::stoi(argument));
    any_shape(ANYSHMEM_WORLD, dice);
    any_shape_in_halves(dice);
  } else if (name == "full-size") {
    Dice dice(std::stoi(argument));
    full_size(dice);
  } else if (name == "traffic") {
    for (const bool by_rank : {false, true}) {
      a_token_crosses_once_for_each_node(std::stoi(argument), by_rank);
    }
  } else if (name == "copy") {
    copy_behind_a_combine();
  } else if (name == "refusals") {
    refusals();
  } else if (name == "fault") {
    fault(argument);
  } else if (name == "loss") {
    loss(argument);
  } else if (name == "decode") {
    decode(Plan(argument));
  } else if (name == "rejoin") {
    a_masked_rank_rejoins(std::stoi(argument));
  } else if (name == "waiting") {
    waiting_ranks_are_not_masked();
  } else {
    require(false, "there is no scenario '" + name + "'");
  }
  const int pe = me();
  ok(anyshmem_finalize(kCall));
  std::printf("PE %d has passed\n", pe);
  return EXIT_SUCCESS;
}
