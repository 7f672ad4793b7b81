// Teams and contexts: who is in them, how they count, and that there is no end to them.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "support/kernel.hpp"
#include "support/script.hpp"

namespace anyshmem::test {
namespace {

/// Checks what a member can ask of a team, and that its collectives and contexts count in it. Every
/// PE of the world calls it.
void check_team(const Team& team, const Team& other, Group group, const Words& words) {
  static std::uint64_t stamp = 0;  // Tells this call's words from those that an earlier one left.
  stamp += pes();
  const int rank = team.rank();
  if (rank < 0) return;
  EXPECT_EQ(rocshmem_team_my_pe(team.handle), rank);
  EXPECT_EQ(rocshmem_team_n_pes(team.handle), team.size());
  for (int pe = 0; pe < pes(); ++pe) {
    EXPECT_EQ(rocshmem_team_translate_pe(ROCSHMEM_TEAM_WORLD, pe, team.handle), team.rank_of(pe));
  }
  for (int pe = 0; pe < team.size(); ++pe) {
    EXPECT_EQ(rocshmem_team_translate_pe(team.handle, pe, other.handle),
              other.rank() < 0 ? -1 : other.rank_of(team.members[pe]));
  }
  EXPECT_EQ(rocshmem_team_translate_pe(team.handle, team.size(), ROCSHMEM_TEAM_WORLD), -1);

  const int after = (rank + 1) % team.size();
  const int before = (rank + team.size() - 1) % team.size();
  std::vector<std::uint64_t> stamped(team.members.begin(), team.members.end());
  for (std::uint64_t& member : stamped) member += stamp;
  Script script(group);
  script.store(words.at(0), word(stamped[rank]));
  script.collective(Call::kFcollect, team.handle, words.at(2), words.at(0), 8);
  script.expect(words.at(2), bytes_of(stamped), "the members in order");
  script.create_context(team.handle).put(words.at(1), words.at(0), 8, after).barrier(team.handle);
  script.expect(words.at(1), word(stamped[before]), "a put on the team's context");
  script.destroy_context().sync(team.handle).run();
}

TEST(Teams, NestedSplitsFollowTheModel) {
  const Words words(2 + pes());
  const std::vector<Group> groups = host_and_device_groups();
  std::vector<Team> teams{Team::world()};
  Choices choose;
  for (int turn = 0; turn < 32; ++turn) {
    const Team parent = teams[choose.below(2) == 0 ? 0 : choose.below(teams.size())];
    const int start = choose.between(0, parent.size() - 1);
    const int stride = choose.below(2) == 0 ? choose.between(-3, 3) : 2 * choose.between(0, 1) - 1;
    const int room = stride > 0 ? parent.size() - 1 - start : start;
    const int most = stride == 0 ? 1 : 1 + room / std::abs(stride);
    teams.push_back(parent.split(start, stride, choose.between((most + 1) / 2, most)));
    check_team(teams.back(), teams[choose.below(teams.size())], groups[turn % groups.size()],
               words);
    if (choose.below(3) == 0) {
      const std::size_t victim = 1 + choose.below(teams.size() - 1);
      rocshmem_team_destroy(teams[victim].handle);
      teams.erase(teams.begin() + static_cast<std::ptrdiff_t>(victim));
    }
  }
  for (; teams.size() > 1; teams.pop_back()) rocshmem_team_destroy(teams.back().handle);
}

TEST(Teams, AnyMembersInAnyOrderMakeSeveralTeamsAtOnce) {
  const Words words(2 + pes());
  const std::vector<Group> groups = host_and_device_groups();
  Choices choose;
  for (int turn = 0; turn < 8; ++turn) {
    std::vector<std::vector<int>> lists(3);  // The last is of those that join no team.
    for (int pe = 0; pe < pes(); ++pe) {
      std::vector<int>& list = lists[choose.below(lists.size())];
      list.insert(list.begin() + choose.between(0, int(list.size())), pe);
    }
    Team team{ROCSHMEM_TEAM_WORLD, lists[0]};
    if (team.rank() < 0) team.members = lists[1];
    ASSERT_EQ(detail::host::make_team({"make_team"}, ROCSHMEM_TEAM_WORLD, team.members.data(),
                                      team.members.size(), &team.handle),
              0);
    EXPECT_EQ(team.handle == ROCSHMEM_TEAM_INVALID, team.rank() < 0);
    check_team(team, Team::world(), groups[turn % groups.size()], words);
    rocshmem_team_destroy(team.handle);
  }
}

TEST(Teams, EachPeMayPassTheTripletOfItsOwnTeam) {
  const Words words(2 + pes());
  for (const int stride : {2, 3, pes()}) {
    const int start = me() % stride;
    const Team team = Team::world().split(start, stride, (pes() - start + stride - 1) / stride);
    check_team(team, Team::world(), host_and_device_groups().back(), words);
    rocshmem_team_destroy(team.handle);
    rocshmem_barrier_all();
  }
}

TEST(Teams, ASplitIn2dGivesTheRowAndTheColumn) {
  const Words words(2 + pes());
  for (const int width : {1, 2, 3, pes() + 1}) {
    Team row{};
    Team column{};
    ASSERT_EQ(rocshmem_team_split_2d(ROCSHMEM_TEAM_WORLD, width, nullptr, 0, &row.handle, nullptr,
                                     0, &column.handle),
              0);
    for (int pe = 0; pe < pes(); ++pe) {
      if (pe / width == me() / width) row.members.push_back(pe);
      if (pe % width == me() % width) column.members.push_back(pe);
    }
    check_team(row, column, host_and_device_groups().front(), words);
    rocshmem_barrier_all();
    check_team(column, row, host_and_device_groups().back(), words);
    rocshmem_team_destroy(row.handle);
    rocshmem_team_destroy(column.handle);
    rocshmem_barrier_all();
  }
  rocshmem_team_t row = ROCSHMEM_TEAM_WORLD;
  rocshmem_team_t column = ROCSHMEM_TEAM_WORLD;
  EXPECT_NE(rocshmem_team_split_2d(ROCSHMEM_TEAM_WORLD, 0, nullptr, 0, &row, nullptr, 0, &column),
            0);
  EXPECT_EQ(row, ROCSHMEM_TEAM_INVALID);
  EXPECT_EQ(column, ROCSHMEM_TEAM_INVALID);
  anyshmem::clear_error();
}

TEST(Teams, TheHostMayPassOnTheInvalidTeamAndDestroyThePredefinedOnes) {
  const Stream stream;
  rocshmem_barrier(ROCSHMEM_TEAM_INVALID);
  rocshmem_team_sync(ROCSHMEM_TEAM_INVALID);
  rocshmem_barrier_on_stream(ROCSHMEM_TEAM_INVALID, stream.get());
  rocshmem_team_sync_on_stream(ROCSHMEM_TEAM_INVALID, stream.get());
  rocshmem_team_destroy(ROCSHMEM_TEAM_WORLD);
  rocshmem_team_destroy(ROCSHMEM_TEAM_SHARED);
  stream.synchronize();
  check_team(Team::world(), Team::world(), host_and_device_groups().front(), Words(2 + pes()));
}

TEST(Teams, ABadListOfMembersIsRefusedOnEveryPe) {
  const auto refusal = [](const std::vector<int>& ranks) {
    rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
    EXPECT_EQ(detail::host::make_team({"make_team"}, team, ranks.data(), ranks.size(), &team), 1);
    EXPECT_EQ(team, ROCSHMEM_TEAM_INVALID);
    const std::string line = anyshmem::last_error();
    anyshmem::clear_error();
    return line.substr(line.find("make_team: ") + 11);
  };
  EXPECT_EQ(refusal({0, 0}), "member 0 is listed twice");
  EXPECT_EQ(refusal({-1}), "member -1 is out of range 0 to " + std::to_string(pes() - 1));
  if (pes() == 1) return;
  EXPECT_EQ(refusal({me(), next()}), "this PE's team includes PE " + std::to_string(next()) +
                                         ", which asks for other members");
}

// Where groups overlap, each PE joins the first set whose members it all maps.
TEST(Teams, SharedHoldsPesThatAllMapEachOther) {
  std::vector<Team> sets;
  for (int pe = 0; pe < pes(); ++pe) {
    auto set = std::find_if(sets.begin(), sets.end(), [&](const Team& each) {
      return std::all_of(each.members.begin(), each.members.end(),
                         [&](int member) { return map_each_other(pe, member); });
    });
    if (set == sets.end()) set = sets.insert(set, {ROCSHMEM_TEAM_SHARED, {}});
    set->members.push_back(pe);
  }
  const Words words(2 + pes());
  for (const Team& shared : sets) {
    for (const Group group : {kHost, kWorkGroup}) check_team(shared, Team::world(), group, words);
  }
}

TEST(Teams, NodeHoldsTheMachinesPesWhateverTheirPaths) {
  const Team machine{ROCSHMEM_TEAM_NODE, Team::world().members};
  const Words words(2 + pes());
  for (const Group group : {kHost, kWorkGroup}) check_team(machine, Team::world(), group, words);
}

// A new team's memory may be the last one's, while a slow member is still leaving that.
TEST(Teams, ANewTeamInheritsNothingFromOneJustDestroyed) {
  const Words words(2 + pes());
  const Team world = Team::world();
  for (int turn = 0; turn < 12; ++turn) {
    const int size = pes() - turn % 2 * (pes() / 3);
    const Team team = turn % 3 == 0 ? world.split(pes() - 1, -1, size) : world.split(0, 1, size);
    if (turn % pes() == me()) Script(kHost).dawdle().run();
    check_team(team, world, turn < 6 ? kHost : kWorkGroup, words);
    rocshmem_team_destroy(team.handle);
  }
}

TEST(Teams, AnInvalidTripletFailsOnEveryPe) {
  const int n = pes();
  const std::vector<std::array<int, 3>> triplets{{-1, 1, 1}, {n, 1, 1},      {0, 1, 0},
                                                 {0, 1, -1}, {0, 1, n + 1},  {0, 0, 2},
                                                 {0, -1, 2}, {0, 1 << 30, 5}};
  for (const auto& [start, stride, size] : triplets) {
    rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
    const int result =
        rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, start, stride, size, nullptr, 0, &team);
    EXPECT_TRUE(result != 0 && team == ROCSHMEM_TEAM_INVALID)
        << start << ", " << stride << ", " << size;
  }
}

struct Queries {
  rocshmem_team_t reversed;

  __host__ __device__ void operator()(Verifier verify) const {
    verify(rocshmem_team_my_pe(ROCSHMEM_TEAM_INVALID) == -1);
    verify(rocshmem_team_n_pes(ROCSHMEM_TEAM_INVALID) == -1);
    verify(rocshmem_team_translate_pe(ROCSHMEM_TEAM_INVALID, 0, ROCSHMEM_TEAM_WORLD) == -1);
    verify(rocshmem_team_translate_pe(ROCSHMEM_TEAM_WORLD, 0, ROCSHMEM_TEAM_INVALID) == -1);
    verify(rocshmem_team_my_pe(reversed) == pes() - 1 - me());
    verify(rocshmem_team_n_pes(reversed) == pes());
    verify(rocshmem_team_translate_pe(reversed, 0, ROCSHMEM_TEAM_WORLD) == pes() - 1);
    verify(rocshmem_team_translate_pe(ROCSHMEM_TEAM_WORLD, -1, reversed) == -1);
    int level = -1;
    rocshmem_query_thread(&level);
    verify(level == ROCSHMEM_THREAD_MULTIPLE);
  }
};

TEST(Teams, QueriesWorkOnEachSideAndTheInvalidTeamIsHarmless) {
  const Team reversed = Team::world().split(pes() - 1, -1, pes());
  run_on_each_side(Queries{reversed.handle});
  rocshmem_team_destroy(reversed.handle);

  rocshmem_team_destroy(ROCSHMEM_TEAM_INVALID);
  rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
  EXPECT_NE(rocshmem_team_split_strided(ROCSHMEM_TEAM_INVALID, 0, 1, 1, nullptr, 0, &team), 0);
  EXPECT_TRUE(team == ROCSHMEM_TEAM_INVALID);
  rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
  EXPECT_NE(rocshmem_team_create_ctx(ROCSHMEM_TEAM_INVALID, 0, &ctx), 0);
  EXPECT_TRUE(ctx == ROCSHMEM_CTX_INVALID);
}

TEST(Teams, DestroyingATeamCompletesItsContexts) {
  const Array<> source(pattern(5000, me()));
  const Array<> dest(source.size());
  const Team team = Team::world().split(0, 1, pes());
  rocshmem_ctx_t ctx = ROCSHMEM_CTX_INVALID;
  ASSERT_EQ(rocshmem_team_create_ctx(team.handle, 0, &ctx), 0);
  rocshmem_ctx_putmem_nbi(ctx, dest.at(), source.at(), dest.size(), next());
  rocshmem_team_destroy(team.handle);
  rocshmem_sync_all();
  EXPECT_EQ(difference(dest, pattern(dest.size(), previous())), "");
}

/// Makes, checks and destroys contexts. Every `stride`th one adds one to a counter of the team's
/// last PE.
struct UseContexts {
  rocshmem_team_t team;
  std::uint64_t* counter;
  unsigned cycles;
  unsigned stride;

  __device__ void operator()(Verifier verify) const {
    __shared__ rocshmem_ctx_t ctx;
    const bool world = team == ROCSHMEM_TEAM_WORLD;
    for (unsigned cycle = 0; cycle < cycles; ++cycle) {
      verify((world ? rocshmem_wg_ctx_create(ROCSHMEM_CTX_WG_PRIVATE, &ctx)
                    : rocshmem_wg_team_create_ctx(team, ROCSHMEM_CTX_WG_PRIVATE, &ctx)) == 0);
      verify(ctx != ROCSHMEM_CTX_INVALID);
      verify(rocshmem_ctx_my_pe(ctx) == rocshmem_team_my_pe(team));
      verify(rocshmem_ctx_n_pes(ctx) == rocshmem_team_n_pes(team));
      if (threadIdx.x == blockDim.x - 1 && (blockIdx.x + cycle) % stride == 0) {
        rocshmem_ctx_uint64_atomic_inc(ctx, counter, rocshmem_ctx_n_pes(ctx) - 1);
      }
      rocshmem_wg_ctx_destroy(&ctx);
    }
  }
};

/// Checks that the counter of `pe`, and no other, has had `count` from every PE.
void check_counter(const Words& counter, int pe, std::uint64_t count) {
  rocshmem_sync_all();
  EXPECT_EQ(counter.read()[0], me() == pe ? count * pes() : 0);
}

TEST(Contexts, OfAWorkGroupCountInTheirTeam) {
  const Words counter(1);
  const Team reversed = Team::world().split(pes() - 1, -1, pes());
  run_in_kernel(UseContexts{reversed.handle, counter.at(), 3, 1}, 5, 70);
  check_counter(counter, 0, 15);
  rocshmem_team_destroy(reversed.handle);
}

TEST(Contexts, OfTheHostTakeEveryOption) {
  const Words counter(1);
  for (int options = 0; options < 16; ++options) {
    rocshmem_ctx_t ctx = ROCSHMEM_CTX_INVALID;
    ASSERT_EQ(rocshmem_ctx_create(options, &ctx), 0);
    rocshmem_ctx_uint64_atomic_inc(ctx, counter.at(), 0);
    rocshmem_ctx_destroy(ctx);
  }
  check_counter(counter, 0, 16);
}

TEST(Scale, EachOf100000WorkGroupsHasAContext) {
  const Words counter(1);
  run_in_kernel(UseContexts{ROCSHMEM_TEAM_WORLD, counter.at(), 1, 100}, 100'000, 2);
  check_counter(counter, pes() - 1, 1000);
}

TEST(Scale, AThousandTeamsLiveAtOnce) {
  const Words words(2 + pes());
  const Team world = Team::world();
  std::vector<Team> teams(1000);
  for (std::size_t i = 0; i < teams.size(); ++i) {
    teams[i] = i % 2 == 0 ? world.split(0, 1, pes()) : world.split(pes() - 1, -1, pes());
  }
  for (std::size_t i = 0; i < teams.size(); i += 37) {
    check_team(teams[i], teams[i / 2], i % 3 == 0 ? kHost : kWorkGroup, words);
  }
  for (const Team& team : teams) rocshmem_team_destroy(team.handle);
}

TEST(Scale, ContextsAndTeamsComeAndGo100000TimesInConstantMemory) {
  const Words counter(1);
  const auto cycle = [&](unsigned cycles) {
    run_in_kernel(UseContexts{ROCSHMEM_TEAM_WORLD, counter.at(), cycles, cycles}, 1, 2);
    int failures = 0;
    for (unsigned i = 0; i < cycles; ++i) {
      rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
      rocshmem_ctx_t ctx = ROCSHMEM_CTX_INVALID;
      failures += rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, pes(), nullptr, 0, &team);
      failures += rocshmem_ctx_create(0, &ctx);
      rocshmem_ctx_destroy(ctx);
      failures += rocshmem_team_create_ctx(team, 0, &ctx);
      rocshmem_team_destroy(team);  // And its context.
    }
    EXPECT_EQ(failures, 0);
    return Array<>(4096).at();
  };
  const void* first_free_block = cycle(100);
  const std::int64_t resident = resident_bytes();
  EXPECT_EQ(cycle(100'000), first_free_block);
  EXPECT_LT(resident_bytes() - resident, 1 << 20);
  check_counter(counter, pes() - 1, 2);
}

}  // namespace
}  // namespace anyshmem::test
