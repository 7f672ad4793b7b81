// Programs that go wrong in the collectives on a team's channels.
#pragma once

#include <anyshmem/collectives.hpp>

#include "stage.hpp"

namespace scenarios {

/// The last PE differs from the others, or never calls.
inline void on_channels() {
  long* words = start();
  auto* floats = static_cast<float*>(rocshmem_malloc(4 << 20));
  const bool odd = rocshmem_my_pe() == rocshmem_n_pes() - 1;
  const rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
  const auto sum = [&](auto* data, std::size_t count, hipStream_t stream = nullptr) {
    anyshmem::all_reduce(team, data, data, count, anyshmem::Op::kSum, stream);
  };
  if (has("unprepared") && odd) rocshmem_barrier_all();
  anyshmem::prepare_team(team, {0, has("absent") ? 0.5 : 0});

  if (has("size")) sum(floats, odd ? 1 << 20 : 8);
  if (has("dtype")) odd ? sum(reinterpret_cast<int*>(floats), 8) : sum(floats, 8);
  if (has("absent") && !odd) sum(floats, has("large") ? 1 << 20 : 8);
  if (has("absent") && odd) std::this_thread::sleep_for(std::chrono::seconds(60));
  if (has("streams")) {
    hipStream_t streams[2];
    for (hipStream_t& stream : streams) {
      REQUIRE(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess);
      if (!odd) sum(floats, 8, stream);
    }
    if (odd) std::this_thread::sleep_for(std::chrono::seconds(60));
  }
  if (has("overflow") || has("negative")) {
    const std::int64_t counts[]{2, 2, has("negative") && odd ? -1 : 2};
    REQUIRE(hipMemcpy(words, counts, sizeof counts, hipMemcpyDefault) == hipSuccess);
    anyshmem::alltoallv<float>(team, {floats + 64, has("overflow") && odd ? 5U : 6U, words + 3},
                               {floats, 6, words}, 1, nullptr);
  }
  await_kernels();
  rocshmem_finalize();
}

/// Prepares teams until that is refused, and then again after destroying them.
inline void exhaust_channels() {
  start();
  for (int round = 0; round < 2; ++round) {
    std::vector<rocshmem_team_t> teams;
    do {
      REQUIRE(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, rocshmem_n_pes(), nullptr, 0,
                                          &teams.emplace_back()) == 0);
    } while (anyshmem::prepare_team(teams.back()) == 0);
    std::printf("%zu teams: %s\n", teams.size() - 1, anyshmem::last_error());
    anyshmem::clear_error();
    for (const rocshmem_team_t team : teams) rocshmem_team_destroy(team);
  }
  rocshmem_finalize();
}

}  // namespace scenarios
