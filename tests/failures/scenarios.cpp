// Programs that go wrong on purpose, for run.py: scenarios-<device> NAME [WORD...]
#include <map>

#include "mistakes.hpp"
#include "resources.hpp"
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
      {"bad_splits", bad_splits},
      {"before_init", before_init},
      {"churn", churn},
      {"crowded", crowded},
      {"cycles", cycles},
      {"dereference", dereference},
      {"divergent", divergent},
      {"exhaust_heap", exhaust_heap},
      {"exhaust_teams", exhaust_teams},
      {"finalize_in_exit", finalize_in_exit},
      {"late", late},
      {"late_in_subset", late_in_subset},
      {"make_id", make_id},
      {"mismatch", mismatch},
      {"two_callers", two_callers},
      {"alltoall_in_place", alltoall_in_place},
      {"misuse", misuse},
      {"no_finalize", no_finalize},
      {"survive", survive},
      {"too_many_pes", too_many_pes},
  };
  REQUIRE(argc > 1 && by_name.count(argv[1]) == 1);
  arguments = argv + 2;
  first_rank();
  by_name.at(argv[1])();
}
