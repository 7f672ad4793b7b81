// Collectives on teams, against a serial model.
#include <algorithm>
#include <anyshmem/detail/coll/tuning.hpp>
#include <functional>

#include "api/collective_model.hpp"
#include "support/kernel.hpp"

namespace anyshmem::test {
namespace {

void add_each_collective(CollectiveModel& model, Script& script, const Team& team,
                         std::size_t size) {
  model.broadcast(script, team, size, static_cast<int>(size % team.size()));
  model.alltoall(script, team, size);
  model.fcollect(script, team, size);
  model.reduce(script, team, Reduction::kIntSum, size, false);
  model.reduce(script, team, Reduction::kFloatSum, size, true);
  if (script.scope() != Scope::kStream) model.alltoallv(script, team, size / 4);
  for (const bool in_place : {false, true}) model.reduce_scatter(script, team, size, in_place);
}

TEST(Collectives, EachWorksInEveryScopeWithNoElementOneAndAnOddNumber) {
  CollectiveModel model(1001);
  for (const Group group : all_groups()) {
    Script script(group);
    for (const int size : {0, 1, 1001}) add_each_collective(model, script, Team::world(), size);
    script.run();
  }
}

TEST(Collectives, ZeroLengthsAcceptNullPointers) {
  CollectiveModel model(8);
  for (const Group group : all_groups()) {
    Script script(group);
    for (const Call call : {Call::kBroadcast, Call::kAlltoall, Call::kFcollect}) {
      script.collective(call, ROCSHMEM_TEAM_WORLD, nullptr, nullptr, 0);
    }
    script.reduce(Call::kReduce, Reduction::kIntSum, ROCSHMEM_TEAM_WORLD, nullptr, nullptr, 0);
    model.fcollect(script, Team::world(), 8);  // The members are still in step.
    script.run();
  }
}

TEST(Collectives, EachWorksBeyondAnyScratchBuffer) {
  const std::size_t size = (1'200'000 / pes()) | 1;
  CollectiveModel model(size);
  for (const Group group : {kHost, kWorkGroup, kStream}) {
    Script script(group);
    add_each_collective(model, script, Team::world(), size);
    model.reduce(script, Team::world(), Reduction::kLongMin, (size - 8) * pes(), true);
    script.run();
  }
}

// Large enough for a broadcast to scatter, for operands to land in dest, and for a stream to launch
// a grid for each phase. The second team has far less scratch space than dest has room.
TEST(Collectives, EachMemberMayCallALargeOneItsOwnWay) {
  const std::vector<Group> groups{kStream, kWorkGroup, full_wave(), kThread};
  constexpr std::size_t kSize = 540'001;
  CollectiveModel model(kSize);
  const Team reversed = Team::world().split(pes() - 1, -1, pes());
  for (const Team& team : {Team::world(), reversed}) {
    Script script(groups[team.rank() % groups.size()]);
    model.broadcast(script, team, kSize, 1 % pes());
    model.alltoall(script, team, kSize / pes());
    model.fcollect(script, team, kSize / pes());
    for (const bool in_place : {false, true}) {
      model.reduce(script, team, Reduction::kFloatSum, kSize, in_place);
    }
    script.run();
  }
  rocshmem_team_destroy(reversed.handle);
}

// Across nodes these sums halve recursively, and these pieces share transfers, up to what the
// scratch space holds. The teams differ in that space, and in the sizes and number of their nodes.
TEST(Collectives, MiddlingSumsAndSmallPiecesWorkOnEveryTeamHoweverMembersCall) {
  const std::vector<Group> groups{kStream, kWorkGroup, full_wave(), kThread};
  const std::size_t most = pes() * detail::kHalvingSliceBytes - 8;
  const Team world = Team::world();
  const std::vector<Team> teams{world, world.split(pes() - 1, -1, std::max(pes() - 1, 1))};
  for (const Team& team : teams) {
    CollectiveModel model(most);
    for (int turn = 0; turn < 3 && team.rank() >= 0; ++turn) {
      Script script(turn == 0 ? kHost : groups[(team.rank() + turn) % groups.size()]);
      const bool every_type = turn == 0;
      for (const std::size_t size : {std::size_t{700}, std::size_t{10'001}, most}) {
        model.reduce(script, team, Reduction::kFloatSum, size, turn == 1);
        model.reduce(script, team, every_type ? Reduction::kHalfSum : Reduction::kIntSum, size,
                     turn != 1);
      }
      for (const int size : {1, 24, 1023, 1024, 1025}) model.alltoall(script, team, size);
      script.run();
    }
  }
  if (teams[1].rank() >= 0) rocshmem_team_destroy(teams[1].handle);
}

// Within a node these take one round: in words, in runs of words, or through the stages. A member
// that is a round ahead must not overwrite what another still reads.
TEST(Collectives, EachSizeAroundTheLimitsOfOneRoundWorksHoweverMembersCall) {
  const std::vector<Group> groups{kThread, full_wave(), kWorkGroup};
  const Team reversed = Team::world().split(pes() - 1, -1, pes());
  int turn = 0;
  for (const Team& team : {Team::world(), reversed}) {
    const bool is_world = team.handle == ROCSHMEM_TEAM_WORLD;
    const std::size_t staged = is_world ? detail::kWorldStagedBytes : detail::kTeamStagedBytes;
    const std::size_t stage = staged / pes() / detail::kSliceInNode * detail::kSliceInNode;
    const std::size_t flagged = detail::kSmallWordsOnDevice / pes() / 8 * 32;
    CollectiveModel model(stage + 4);
    for (std::size_t k = 0; k < (is_world ? groups.size() : 1); ++k) {
      Script script(groups[(team.rank() + ++turn) % groups.size()]);
      for (const std::size_t size : {std::size_t{64}, flagged, stage - 3, stage, stage + 1}) {
        add_each_collective(model, script, team, size);
      }
      script.run();
    }
  }
  rocshmem_team_destroy(reversed.handle);
}

// A word that was never written would pass for one of round 0, which a new team soon reaches.
TEST(Collectives, EveryWordOfTheInboxesIsRewrittenBeforeTheEpochWraps) {
  for (const Group group : {kThread, full_wave()}) {
    const Team team = Team::world().split(0, 1, pes());
    Script script(group);
    for (std::uint32_t epoch = detail::kFirstEpoch; epoch != 4; ++epoch) script.sync(team.handle);
    script.run();
    const auto* record = detail::pointer_to<detail::Team>(
        detail::bit_cast<std::uint64_t>(team.handle) & detail::kRecordBits);
    detail::Team fields{};
    ASSERT_EQ(hipMemcpy(&fields, record, sizeof fields, hipMemcpyDefault), hipSuccess);
    std::vector<std::uint64_t> words((fields.directory_at - fields.inbox_at) / 8);
    ASSERT_EQ(hipMemcpy(words.data(), record->at<void>(fields.inbox_at), words.size() * 8,
                        hipMemcpyDefault),
              hipSuccess);
    EXPECT_EQ(std::count(words.begin(), words.end(), 0), 0);
    rocshmem_team_destroy(team.handle);
  }
}

// Within a node, a stream's grid of a few work-groups makes both rounds itself.
TEST(Collectives, AStreamsSmallGridsRunBackToBackAndBesideKernels) {
  const std::size_t size = 3 * detail::kOneGroupCollectiveBytes / pes() + 5;
  CollectiveModel model(size * pes());
  for (const bool all_on_streams : {true, false}) {
    Script script(all_on_streams || me() % 2 == 0 ? kStream : kWorkGroup);
    for (int root = 0; root < 2; ++root) {
      model.alltoall(script, Team::world(), size);
      model.fcollect(script, Team::world(), size);
      model.broadcast(script, Team::world(), detail::kOneGroupCollectiveBytes + 1, root % pes());
      model.fcollect(script, Team::world(), 8);
    }
    script.run();
  }
}

TEST(Collectives, AKernelsAlltoallTakesASourceOutsideTheHeap) {
  for (const std::size_t size : {5, 1000, 3000, 17'000}) {
    const Array<> source(pattern(size * pes(), me()), Memory::kDevice);
    const Array<> dest(source.size());
    Bytes expected;
    for (int pe = 0; pe < pes(); ++pe) {
      const Bytes theirs = pattern(source.size(), pe);
      expected.insert(expected.end(), &theirs[size * me()], &theirs[size * me()] + size);
    }
    for (const Group group : {kWorkGroup, kThread}) {
      Script script(group);
      script.store(dest.at(), Bytes(dest.size()));
      script.collective(Call::kAlltoall, ROCSHMEM_TEAM_WORLD, dest.at(), source.at(), size);
      script.expect(dest.at(), expected, "the pieces").run();
    }
  }
}

TEST(Collectives, ALargeBroadcastWorksInPlace) {
  constexpr std::size_t kSize = 200'003;
  const Array<> data(kSize);
  int root = 0;
  for (const Group group : all_groups()) {
    root = (root + 1) % pes();
    Script script(group);
    script.store(data.at(), pattern(kSize, me()));
    script.collective(Call::kBroadcast, ROCSHMEM_TEAM_WORLD, data.at(), data.at(), kSize, root);
    script.expect(data.at(), pattern(kSize, root), "the root's bytes").run();
  }
}

TEST(Collectives, AnyMixRunsBackToBack) {
  std::vector<Group> groups = all_groups();
  groups.insert(groups.end(),
                {{Scope::kWave, 5}, {Scope::kWorkGroup, 1}, {Scope::kWorkGroup, 1024}});
  CollectiveModel model(40'000);
  for (const Group group : groups) {
    Script script(group);
    model.mix(script, Team::world(), group.threads > 256 ? 6 : 24);
    script.run();
  }
}

TEST(Collectives, ABroadcastsRootMayChangeWithEveryCall) {
  CollectiveModel model(64);
  for (const Group group : all_groups()) {
    Script script(group);
    // A root need not wait for anyone, so it can run many calls ahead of the others.
    for (int call = 0; call < 30; ++call) {
      model.broadcast(script, Team::world(), 8 + call, call < 15 ? 0 : call % pes());
    }
    script.run();
  }
}

TEST(Collectives, SixteenBitFloatsAreAccumulatedInFloat) {
  CollectiveModel model(280'000);
  for (const Group group : {kHost, kWorkGroup, kStream}) {
    Script script(group);
    for (const int size : {30, 5001, group.scope == Scope::kStream ? 280'000 : 70'000}) {
      model.reduce(script, Team::world(), Reduction::kHalfSum, size, false);
      model.reduce(script, Team::world(), Reduction::kBfloat16Sum, size, true);
    }
    script.run();
  }
}

TEST(Collectives, DifferentTeamsRunAtTheSameTime) {
  const Team world = Team::world();
  const std::vector<Team> teams{world, world.split(pes() - 1, -1, pes()),
                                world.split(0, 2, (pes() + 1) / 2)};
  const std::vector<std::vector<Group>> casts{
      {kHost, kHost, kHost}, {kWorkGroup, full_wave(), kStream}, {kStream, kStream, kThread}};
  for (const std::vector<Group>& cast : casts) {
    std::vector<CollectiveModel> models;
    std::vector<Script> scripts;
    for (std::size_t i = 0; i < teams.size(); ++i) {
      models.emplace_back(3000 << i).mix(scripts.emplace_back(cast[i]), teams[i], 12);
    }
    run_together(scripts);
  }
  for (std::size_t i = 1; i < teams.size(); ++i) rocshmem_team_destroy(teams[i].handle);
}

// Even PEs start with the device's collectives and odd ones with the host's, so neither kind can
// finish unless the other leaves it alone.
TEST(Collectives, TheHostsMayOverlapAKernelsOrAStreamsOnOneTeam) {
  for (const Group group : {kWorkGroup, kStream}) {
    CollectiveModel device_model(5000);
    CollectiveModel host_model(7000);
    Script device(group);
    Script host(kHost);
    device_model.mix(device.barrier_all(), Team::world(), 8);
    host_model.mix(host.barrier_all(), Team::world(), 8);
    device.prepare();
    if (me() % 2 == 0) device.start();
    rocshmem_free(rocshmem_calloc(1000, 1));
    host.run();
    if (me() % 2 != 0) device.start();
    device.finish();
  }
}

/// Their sum depends on the order in which they are added.
std::vector<float> inexact_operands(std::size_t count, int pe) {
  std::vector<float> operands;
  for (const int byte : pattern(count, pe)) {
    operands.push_back(static_cast<float>((byte - 128) * (1 << byte % 20)) / 7);
  }
  return operands;
}

TEST(Collectives, ANodeAddsUpInRankOrderWhicheverWayTheOperandsTravel) {
  constexpr std::size_t kCount = 70'001;
  const Array<float> source(kCount);
  const Array<float> dest(kCount);
  const rocshmem_team_t node = ROCSHMEM_TEAM_SHARED;
  const auto operands_of = [&](int rank) {
    return inexact_operands(kCount, rocshmem_team_translate_pe(node, rank, ROCSHMEM_TEAM_WORLD));
  };
  std::vector<float> sums = operands_of(0);
  for (int rank = 1; rank < rocshmem_team_n_pes(node); ++rank) {
    std::transform(sums.begin(), sums.end(), operands_of(rank).begin(), sums.begin(), std::plus{});
  }
  for (const Group group : {kHost, kWorkGroup, kStream}) {
    Script script(group);
    script.store(source.at(), bytes_of(inexact_operands(kCount, me())));
    script.store(dest.at(), Bytes(kCount * sizeof(float)));
    for (float* result : {dest.at(), source.at()}) {
      script.reduce(Call::kReduce, Reduction::kFloatSum, node, result, source.at(), kCount);
      script.expect(result, bytes_of(sums), result == dest.at() ? "the sum" : "the sum in place");
    }
    script.run();
  }
}

TEST(Collectives, ARoundedSumHasTheSameBitsOnEveryPeAndInEveryRun) {
  for (const std::size_t count : {9, 5000}) {
    const Array<float> source(inexact_operands(count, me()));
    const Array<float> dest(count);
    for (const Group group : all_groups()) {
      const auto sum = [&](Script& script) -> Script& {
        script.store(dest.at(), Bytes(count * sizeof(float)));
        return script.reduce(Call::kReduce, Reduction::kFloatSum, ROCSHMEM_TEAM_WORLD, dest.at(),
                             source.at(), count);
      };
      Script first(group);
      sum(first).barrier_all().run();
      const Bytes bits_of_pe_0 = bytes_of(dest.read_from(0));
      rocshmem_barrier_all();
      Script again(group);
      for (int late = 0; late < 2; ++late) {
        if (me() == late) again.dawdle();
        sum(again).expect(dest.at(), bits_of_pe_0, "the sum");
      }
      again.run();
    }
  }
}

/// Typed collectives count in elements. The older spellings are the same calls.
struct TypedCollectives {
  long* source;  ///< Element i of PE p is 100 p + i.
  long* dest;

  __device__ void operator()(Verifier verify) const {
    rocshmem_wg_init();
    const rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
    const long last = pes() - 1;
    rocshmem_ctx_long_wg_broadcast(ctx, ROCSHMEM_TEAM_WORLD, dest, source, 2, pes() - 1);
    verify(dest[1] == 100 * last + 1 && dest[2] == 0);
    rocshmem_wg_barrier_all();
    rocshmem_ctx_long_wg_alltoall(ctx, ROCSHMEM_TEAM_WORLD, dest, source, 2);
    verify(dest[2 * last + 1] == 100 * last + 2 * me() + 1);
    rocshmem_ctx_wg_team_sync(ctx, ROCSHMEM_TEAM_WORLD);
    rocshmem_ctx_long_wg_fcollect(ctx, ROCSHMEM_TEAM_WORLD, dest, source, 2);
    verify(dest[2 * last + 1] == 100 * last + 1 && dest[2 * last + 2] == 0);
    rocshmem_wg_sync_all();
    verify(rocshmem_ctx_long_max_wg_reduce(ctx, ROCSHMEM_TEAM_WORLD, dest, source, 2) == 0);
    verify(dest[1] == 100 * last + 1 && dest[2] == (last > 0 ? 100 : 0));
    rocshmem_wg_finalize();
  }
};

TEST(Collectives, TypedFormsCountInElements) {
  std::vector<long> values(2 * pes());
  std::iota(values.begin(), values.end(), 100L * me());
  const Array<long> source(values);
  const Array<long> dest(values.size() + 1);
  run_in_kernel(TypedCollectives{source.at(), dest.at()}, 1, 40);
}

}  // namespace
}  // namespace anyshmem::test
