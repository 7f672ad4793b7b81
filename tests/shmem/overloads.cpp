// <shmem.h> from C++: the generic names are overloads, and it shares a job with rocSHMEM's calls.
extern "C" {
#include <mpp/pshmem.h>
#include <shmemx.h>
}
#include <rocshmem/rocshmem.hpp>

#include <algorithm>

#include "../support/require.h"

namespace {

double real;
int whole;
std::uint64_t signal_word;

void use_overloads(int me, int other) {
  shmem_p(&real, me + 0.5, other);
  shmem_atomic_add(SHMEM_CTX_DEFAULT, &whole, 3, other);
  shmem_signal_add(SHMEM_CTX_DEFAULT, &signal_word, 1, other);
  shmem_signal_add(&signal_word, 1, other);
  shmem_wait_until_all(&whole, 1, nullptr, SHMEM_CMP_EQ, 3);
  shmem_wait_until(&signal_word, SHMEM_CMP_EQ, 2);
  shmem_quiet();
  REQUIRE(shmem_sync(SHMEM_TEAM_WORLD) == 0 && real == other + 0.5);
  REQUIRE(shmem_sum_reduce(SHMEM_TEAM_WORLD, &real, &real, 1) == 0 && real == 2.0);
}

void share_a_team(int other) {
  shmem_team_t team = SHMEM_TEAM_INVALID;
  REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, -1, 2, nullptr, 0, &team) == 0);
  REQUIRE(rocshmem::rocshmem_team_my_pe(shmemx_to_rocshmem(team)) == other);
  REQUIRE(shmemx_from_rocshmem(rocshmem::ROCSHMEM_TEAM_WORLD) == SHMEM_TEAM_WORLD);
  shmem_team_destroy(team);
}

}  // namespace

int main() {
  // The heap is no longer zero by the time that the variables move into it.
  rocshmem::rocshmem_init();
  constexpr std::size_t kDirty = 4 << 20;
  auto* dirty = static_cast<char*>(rocshmem::rocshmem_malloc(kDirty));
  std::fill_n(dirty, kDirty, -1);
  rocshmem::rocshmem_free(dirty);

  shmem_init();
  REQUIRE(shmem_n_pes() == 2);
  const int me = shmem_my_pe();
  use_overloads(me, 1 - me);
  share_a_team(1 - me);
  shmem_finalize();
  rocshmem::rocshmem_finalize();

  // The last finalize was the other interface's, and yet this one starts afresh.
  shmem_init();
  REQUIRE(shmem_atomic_fetch(&whole, 1 - me) == 3);
  shmem_finalize();
}
