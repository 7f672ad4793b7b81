// Programs that go wrong on purpose, for run.py: scenarios-<device> NAME [WORD...]
#include <map>

#include "channels.hpp"
#include "mistakes.hpp"
#include "resources.hpp"
#include "tangles.hpp"
#include "waiting.hpp"

namespace scenarios {
namespace {

void make_id() {
  rocshmem_uniqueid_t id{};
  REQUIRE(rocshmem_get_uniqueid(&id) == 0);
  std::FILE* file = std::fopen("id", "wb");
  REQUIRE(file != nullptr && std::fwrite(&id, sizeof id, 1, file) == 1 && std::fclose(file) == 0);
}

}  // namespace
}  // namespace scenarios

int main(int argc, char** argv) {
  using namespace scenarios;
  const std::map<std::string, void (*)()> by_name{
      {"all_exit", all_exit},
      {"alltoall_in_place", alltoall_in_place},
      {"bad_splits", bad_splits},
      {"before_init", before_init},
      {"churn", churn},
      {"crossed_barriers", crossed_barriers},
      {"crowded", crowded},
      {"cycles", cycles},
      {"dereference", dereference},
      {"divergent", divergent},
      {"exhaust_channels", exhaust_channels},
      {"exhaust_heap", exhaust_heap},
      {"exhaust_teams", exhaust_teams},
      {"finalize_in_exit", finalize_in_exit},
      {"forgotten_flag", forgotten_flag},
      {"healthy_loop", healthy_loop},
      {"late", late},
      {"late_in_subset", late_in_subset},
      {"lock_into_barrier", lock_into_barrier},
      {"make_id", make_id},
      {"mismatch", mismatch},
      {"misuse", misuse},
      {"no_finalize", no_finalize},
      {"on_channels", on_channels},
      {"own_loop", own_loop},
      {"survive", survive},
      {"too_many_pes", too_many_pes},
      {"two_callers", two_callers},
      {"wait_beside_dlopen", wait_beside_dlopen},
      {"wrong_pe", wrong_pe},
  };
  REQUIRE(argc > 1 && by_name.count(argv[1]) == 1);
  arguments = argv + 2;
  first_rank();
  by_name.at(argv[1])();
}
