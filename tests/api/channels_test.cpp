// The collectives of <anyshmem/collectives.hpp>, against a serial model.
#include <cmath>

#include "api/channel_model.hpp"
#include "support/kernel.hpp"

namespace anyshmem::test::channels {

/// A team of all PEs in reverse. The world stays unprepared, for the tests that follow.
struct OwnTeam : Team {
  OwnTeam() : Team(Team::world().split(pes() - 1, -1, pes())) {}
  OwnTeam(const OwnTeam&) = delete;
  OwnTeam& operator=(const OwnTeam&) = delete;
  ~OwnTeam() { rocshmem_team_destroy(handle); }
};

/// Takes so much of the scratch space that the next team gets the least, and needs many steps.
struct Crowd {
  Crowd() {
    for (const OwnTeam& team : teams) EXPECT_EQ(prepare_team(team.handle), 0);
  }
  OwnTeam teams[8];
};

void check_mix(const Team& team, int calls, std::size_t least, std::size_t limit) {
  Model model(team, limit);
  Choices choose;
  for (int call = 0; call < calls; ++call) model.add_any(least + choose.length(limit - least));
  model.finish();
}

// Enough calls for the epoch to wrap.
TEST(Channels, AMixOfShortCallsMatchesTheModel) { check_mix(OwnTeam(), 90, 0, 40'000); }

TEST(Channels, AMixOfMegabytesMatchesTheModel) { check_mix(OwnTeam(), 8, 200'000, 1'500'000); }

TEST(Channels, AnyMixTakesManyStepsInLittleScratch) {
  const Crowd crowd;
  check_mix(OwnTeam(), 24, 30'000, 400'000);
}

TEST(Channels, AnyMixRunsOnACappedNumberOfMultiprocessors) {
  const OwnTeam team;
  for (const int cap : {1, 3}) {
    ASSERT_EQ(prepare_team(team.handle, {me() == 0 ? cap : 0}), 0);
    check_mix(team, 10, 0, 200'000);
  }
}

template <typename T>
void check_norm(const Team& team, std::size_t rows, std::size_t columns, Memory memory,
                float tolerance) {
  const std::size_t count = rows * columns;
  const Array<Core<T>> source(numbers<Core<T>>(count, 1, team.rank()), memory);
  const Array<Core<T>> dest(count, memory);
  const auto before = numbers<Core<T>>(count, 2, team.rank());
  const auto weights = numbers<Core<T>>(columns, 3, 0);
  const Array<Core<T>> residual(before, Memory::kDevice);
  const Array<Core<T>> weight(weights, Memory::kDevice);
  const Array<Core<T>>& result = rows % 2 == 0 ? dest : source;
  const auto typed = [](const auto& array) { return reinterpret_cast<T*>(array.at()); };
  const Stream stream;
  constexpr float kEpsilon = 0.25F;
  ASSERT_EQ(all_reduce_rms_norm<T>(team.handle, typed(result), typed(source), typed(residual),
                                   typed(weight), rows, columns, kEpsilon, stream.get()),
            0);
  stream.synchronize();

  auto after = combined<Core<T>>(team, Op::kSum, 1, count, 0, count);
  const auto normalized = result.read();
  std::size_t wrong = 0;
  for (std::size_t first = 0; first < count; first += columns) {
    double squares = 0;
    for (std::size_t i = first; i < first + columns; ++i) {
      after[i] = detail::narrow<Core<T>>(detail::widen(before[i]) + detail::widen(after[i]));
      squares += std::pow(detail::widen(after[i]), 2);
    }
    for (std::size_t i = first; i < first + columns; ++i) {
      const double expected = detail::widen(after[i]) * detail::widen(weights[i - first]) /
                              std::sqrt(squares / double(columns) + kEpsilon);
      const double error = std::abs(detail::widen(normalized[i]) - expected);
      wrong += error <= tolerance * (std::abs(expected) + 1e-3) ? 0 : 1;
    }
  }
  EXPECT_EQ(wrong, 0U) << rows << " rows of " << columns;
  EXPECT_EQ(difference(residual, after), "");
}

TEST(Channels, AFusedNormAddsToTheResidualAndNormalizesEachRow) {
  const OwnTeam team;
  check_norm<Bfloat>(team, 1, 8192, Memory::kDevice, 0x1p-8F);
  check_norm<Bfloat>(team, 2, 8192, Memory::kHeap, 0x1p-8F);
  check_norm<__half>(team, 37, 576, Memory::kDevice, 0x1p-10F);
  check_norm<float>(team, 3, 4100, Memory::kHeap, 1e-4F);
  check_norm<float>(team, 0, 4, Memory::kDevice, 0);
}

TEST(Channels, AFusedNormTakesMegabytes) {
  const OwnTeam team;
  check_norm<Bfloat>(team, 70, 8192, Memory::kHeap, 0x1p-8F);
  check_norm<float>(team, 1, 300'000, Memory::kDevice, 1e-3F);
}

TEST(Channels, AGraphReplaysWithTheCountsOfTheMoment) {
  const OwnTeam team;
  const std::size_t n = team.size();
  const Array<std::int64_t> sent(n, Memory::kDevice);
  const Array<std::int64_t> received(n, Memory::kDevice);
  const Array<std::int64_t> total(n, Memory::kDevice);
  const Array<int> source(std::vector<int>(3 * n, team.rank()), Memory::kDevice);
  const Array<int> dest(3 * n, Memory::kDevice);
  const Stream stream;
  // The first call prepares the team, in the middle of the capture.
  const Graph graph(stream.get(), [&] {
    alltoallv<int>(team.handle, {dest.at(), 3 * n, received.at()}, {source.at(), 3 * n, sent.at()},
                   1, stream.get());
    all_reduce(team.handle, total.at(), received.at(), n, Op::kSum, stream.get());
  });
  for (const std::int64_t rows : {2, 0, 3}) {
    sent.write(std::vector<std::int64_t>(n, rows));
    graph.launch();
    stream.synchronize();
    EXPECT_EQ(total.read(), std::vector<std::int64_t>(n, rows * team.size()));
    const std::vector<int> values = dest.read();
    for (int i = 0; i < rows * team.size(); ++i) EXPECT_EQ(values[i], i / rows);
  }
}

TEST(Channels, ASymmetricArrayMayBePairedWithAMisalignedOne) {
  const OwnTeam team;
  constexpr std::size_t kPart = 300'000;
  const std::size_t count = kPart * pes();
  const Array<float> symmetric(numbers<float>(count, 1, team.rank()));
  const Array<float> odd(count + 1, Memory::kDevice);
  const Stream stream;
  reduce_scatter(team.handle, odd.at(1), symmetric.at(), kPart, Op::kSum, stream.get());
  all_gather(team.handle, symmetric.at(), odd.at(1), kPart, stream.get());
  alltoall(team.handle, odd.at(1), symmetric.at(), kPart, stream.get());
  stream.synchronize();
  // Every member sends back this one's part of the sum.
  const auto part = combined<float>(team, Op::kSum, 1, count, team.rank() * kPart, kPart);
  std::vector<float> expected{0};
  for (int rank = 0; rank < team.size(); ++rank) {
    expected.insert(expected.end(), part.begin(), part.end());
  }
  EXPECT_EQ(difference(odd, expected), "");
}

TEST(Channels, RocshmemsStreamCallsTakeOrdinaryMemory) {
  const OwnTeam team;
  const Array<int> own(std::vector<int>(1000, me() + 1), Memory::kDevice);
  const Array<int> all(1000 * pes(), Memory::kDevice);
  const Array<int> symmetric(all.size());
  const Stream stream;
  rocshmem_int_sum_reduce_on_stream(team.handle, own.at(), own.at(), own.size(), stream.get());
  rocshmem_fcollectmem_on_stream(team.handle, all.at(), own.at(), 4000, stream.get());
  rocshmem_alltoallmem_on_stream(team.handle, symmetric.at(), all.at(), 4000, stream.get());
  rocshmem_int_max_reduce_on_stream(team.handle, symmetric.at(), symmetric.at(), 9, stream.get());
  stream.synchronize();
  EXPECT_EQ(symmetric.read(), std::vector<int>(all.size(), pes() * (pes() + 1) / 2));
}

TEST(Channels, AQueuedCallOutlivesItsTeamWhoseScratchIsThenReused) {
  const Array<int> sums(std::vector<int>(5000, 1), Memory::kDevice);
  const Words gate(1);
  const Stream stream;
  {
    const OwnTeam team;
    ASSERT_EQ(prepare_team(team.handle), 0);
    rocshmem_signal_wait_until_on_stream(gate.at(), ROCSHMEM_CMP_NE, 0, stream.get());
    all_reduce(team.handle, sums.at(), sums.at(), sums.size(), Op::kSum, stream.get());
  }
  // Together these would not fit. The first would also wipe channels that were freed too early.
  const Stream other;
  for (int round = 0; round < 6; ++round) {
    const OwnTeam team;
    all_reduce<int>(team.handle, nullptr, nullptr, 0, Op::kSum, other.get());
    other.synchronize();
  }
  rocshmem_uint64_atomic_set(gate.at(), 1, me());
  stream.synchronize();
  EXPECT_EQ(sums.read(), std::vector<int>(sums.size(), pes()));
}

}  // namespace anyshmem::test::channels
