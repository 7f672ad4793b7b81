// Teams as numbers, and their collectives, in kernels and on the host.
#pragma once

#include "support.hpp"

namespace test::teams {

/// Each work-group takes its team from an array, and sums its members' numbers in the world.
static __global__ void sum_members(const nvshmem_team_t* teams, const int* own, int* sums) {
  const nvshmem_team_t team = teams[blockIdx.x];
  if (nvshmem_team_my_pe(team) < 0) return;
  EXPECT(nvshmem_team_translate_pe(team, nvshmem_team_my_pe(team), NVSHMEM_TEAM_WORLD) == me());
  EXPECT(nvshmemx_int_sum_reduce_block(team, sums + blockIdx.x, own, 1) == 0);
  EXPECT(nvshmemx_barrier_block(team) == 0);
}

/// All PEs are on one machine.
inline void work_in_kernels() {
  nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
  config.num_contexts = 3;
  // Each PE passes the start of its own team.
  nvshmem_team_t parity = 0;
  EXPECT(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, me() % 2, 2, (pes() + 1 - me() % 2) / 2,
                                    &config, NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS, &parity) == 0);
  nvshmem_team_t row = 0;
  nvshmem_team_t column = 0;
  EXPECT(nvshmem_team_split_2d(NVSHMEM_TEAM_WORLD, 2, nullptr, 0, &row, nullptr, 0, &column) == 0);
  nvshmem_team_get_config(parity, &(config = {}));
  EXPECT(config.num_contexts == 3);
  nvshmem_team_destroy(column);
  EXPECT(nvshmem_team_n_pes(column) == -1 && nvshmem_team_n_pes(1234) == -1);

  const Array<nvshmem_team_t> teams({NVSHMEMX_TEAM_NODE, NVSHMEMX_TEAM_SAME_MYPE_NODE,
                                     NVSHMEM_TEAM_MC_SHARED, parity, row, column,
                                     NVSHMEM_TEAM_INVALID, 1234});
  const Array<int> own(std::vector<int>{1 << me()});
  const Array<int> sums(8);
  sum_members<<<8, 32>>>(teams.at(), own.at(), sums.at());
  const int all = (1 << pes()) - 1;
  EXPECT(sums.read() == std::vector<int>{all, 1 << me(), 1 << me(), all & 0x5555 << me() % 2,
                                         all & 3 << me() / 2 * 2, 0, 0, 0});
  nvshmem_team_destroy(parity);
  nvshmem_team_destroy(row);
}

static __global__ void exchange_alone(long* dest, const long* source, int n) {
  EXPECT(nvshmem_long_alltoall(NVSHMEM_TEAM_WORLD, dest, source, n) == 0);
  EXPECT(nvshmem_long_broadcast(NVSHMEM_TEAM_WORLD, dest + n * pes(), source, n, pes() - 1) == 0);
}

/// A lone thread moves several words at once if its arrays are aligned and long enough.
inline void exchange_by_one_thread() {
  for (const int n : {3, 4, 32}) {
    const Array<long> source(numbered<long>(n * pes(), me()));
    const Array<long> dest(n * (pes() + 1));
    exchange_alone<<<1, 1>>>(dest.at(), source.at(), n);
    const std::vector<long> seen = dest.read();
    for (int i = 0; i < n * (pes() + 1); ++i) {
      const bool is_broadcast = i / n == pes();
      EXPECT(seen[i] ==
             numbered<long>(n * pes(), is_broadcast
                                           ? pes() - 1
                                           : i / n)[(is_broadcast ? 0 : me() * n) + i % n]);
    }
  }
}

/// The members are all but one PE, in a turned and reversed order. The other PE makes no call.
inline void are_made_by_id() {
  for (int absent = 0; absent < pes() + 1 && pes() > 1; ++absent) {
    nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
    EXPECT(nvshmemx_team_get_uniqueid(&config.uniqueid) == 0);
    const Array<uint64_t> id(std::vector<uint64_t>{config.uniqueid});
    config.uniqueid = nvshmem_uint64_g(id.at(), 0);
    const int rank = (absent - 1 - me() + pes()) % pes();
    if (rank == pes() - 1) continue;
    nvshmem_team_t team = 0;
    EXPECT(nvshmemx_team_init(&team, &config, NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID, pes() - 1, rank) ==
           0);
    for (int k = 0; k < pes() - 1; ++k) {
      EXPECT(nvshmem_team_translate_pe(team, k, NVSHMEM_TEAM_WORLD) ==
             (absent - 1 - k + pes()) % pes());
    }
    EXPECT(nvshmemx_barrier_on_stream(team, nullptr) == 0 && nvshmem_sync(team) == 0);
    EXPECT(cudaStreamSynchronize(nullptr) == cudaSuccess);
    nvshmem_team_destroy(team);
  }
}

}  // namespace test::teams
