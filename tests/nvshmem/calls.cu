// Runs the tests of NVSHMEM's calls, in a job that opens as most of its programs do.
#include <rocshmem/extensions.hpp>

#include "collectives.hpp"
#include "extensions.hpp"
#include "host_transfers.hpp"
#include "streams.hpp"
#include "teams.hpp"
#include "tiles.hpp"

namespace test::as_nvshmem {
#define SHMEM(name) nvshmem_##name
#define SHMEMX(name) nvshmemx_##name
#define BLOCK(name) nvshmemx_##name##_block
#define CONSTANT(name) NVSHMEM_##name
#include "common_calls.hpp"
#undef SHMEM
#undef SHMEMX
#undef BLOCK
#undef CONSTANT
}  // namespace test::as_nvshmem

namespace test::as_rocshmem {
#define SHMEM(name) rocshmem::rocshmem_##name
#define SHMEMX(name) rocshmem::rocshmem_##name
#define BLOCK(name) rocshmem::rocshmem_##name##_wg
#define CONSTANT(name) rocshmem::ROCSHMEM_##name
#include "common_calls.hpp"  // NOLINT(readability-duplicate-include)
}  // namespace test::as_rocshmem

int main() {
  nvshmem_init();
  int gpus = 0;
  EXPECT(cudaGetDeviceCount(&gpus) == cudaSuccess);
  EXPECT(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % gpus) == cudaSuccess);

  test::as_nvshmem::run_all();
  test::as_rocshmem::run_all();
  test::teams::work_in_kernels();
  test::teams::exchange_by_one_thread();
  test::teams::are_made_by_id();
  test::collectives::follow_the_model_at_every_size();
  test::host_transfers::end_at_every_completion();
  test::host_transfers::precede_their_signals();
  test::host_transfers::arrive_with_no_further_call();
  test::streams::move_values_and_elements();
  test::streams::wait_for_their_variables();
  test::streams::reduce_every_kind_of_integer();
  test::extensions::halves_change_atomically();
  test::extensions::queue_pairs_carry_the_ordinary_calls();
  test::extensions::a_pe_reaches_all_its_own_memory();
  test::extensions::a_maximum_keeps_its_location();
  test::tiles::follow_the_model();
  nvshmem_finalize();
  return 0;
}
