// Tiles and their collectives, against a model that moves one element at a time.
#include <algorithm>
#include <array>
#include <cmath>

#include "tile_call.hpp"

namespace anyshmem::test::tiles {
namespace {

/// A PE's numbers. Their magnitudes differ so much that the order of a sum shows in its bits.
Floats numbers(std::size_t count, int pe, unsigned variant) {
  std::mt19937 engine(variant * 1000 + pe);
  Floats values(count);
  for (float& value : values) {
    const auto bits = static_cast<std::uint32_t>(engine());
    value = std::ldexp(static_cast<float>(bits >> 12) - 5e5F, static_cast<int>(bits % 16) - 20);
  }
  return values;
}

/// Where a tensor lies in its array.
struct Placement {
  Coordinates strides;
  long offset;
  long elements;  ///< Of the array.

  [[nodiscard]] long index(long i, long j, long k) const {
    return offset + i * strides.get(0) + j * strides.get(1) + k * strides.get(2);
  }
};

using Order = std::array<int, kDimensions>;

Order any_order(Choices& choose) {
  Order order{2, 1, 0};
  for (int d = 1; d < kDimensions; ++d) std::swap(order[d], order[choose.below(d + 1)]);
  return order;
}

/// A tensor of this size, whose dimensions are in `order` from the innermost on, often with no
/// gaps.
Placement place(Choices& choose, const Coordinates& size, const Order& order) {
  Placement placement{{}, choose.below(3) == 0 ? choose.between(1, 3) : 0, 0};
  long stride = choose.below(8) == 0 ? 2 : 1;
  for (const int d : order) {
    placement.strides.values[d] = stride;
    stride *= std::max(size.get(d), 1L);
    if (choose.below(3) == 0) stride += 4 - stride % 4;
    if (choose.below(8) == 0) stride += 1;
  }
  placement.elements = placement.offset + stride + 4;
  return placement;
}

/// Makes a call of any shape in the team, and compares all of every member's array with the model.
void check_any_shape(Choices& choose, Verb verb, const Team& team) {
  TileCall call{verb};
  const Order order = any_order(choose);
  long room = 600;
  for (const int d : order) {
    const long extent = choose.below(40) == 0 ? 0 : 1 + long(choose.length(room - 1));
    room = std::max(room / std::max(extent, 1L), 2L);
    call.start.values[d] = choose.below(3) == 0 ? choose.between(1, 4) : 0;
    call.end.values[d] = call.start.get(d) + extent;
  }
  const long stacking = verb == Verb::kAllgather ? call.end.get(0) - call.start.get(0) : 0;
  Coordinates size = call.end;
  size.values[0] += stacking * (team.size() - 1);
  const bool in_place = verb >= Verb::kBroadcast && choose.below(4) == 0;
  const Placement to = place(choose, size, order);
  const Placement from =
      in_place ? to : place(choose, call.end, choose.below(4) == 0 ? any_order(choose) : order);
  const int root = int(choose.below(team.size()));
  constexpr unsigned kThreads[] = {1, 32, 96};
  const std::size_t scope = choose.below(3) + me();  // The members need not call alike.
  call.threads = kThreads[scope % 3];
  call.has_context = choose.below(2) == 0;
  call.team = team.handle;
  call.pe = verb == Verb::kPut ? next() : verb == Verb::kGet ? previous() : root;

  Floats expected = numbers(to.elements, me(), 0);
  const Array<float> dest(expected);
  const Array<float> source(numbers(from.elements, me(), 1));
  const long shift = in_place ? stacking * to.strides.get(0) : 0;
  if (team.rank() >= 0) {
    call.dest = {dest.at(to.offset), to.strides};
    call.source = {in_place ? dest.at(to.offset + team.rank() * shift) : source.at(from.offset),
                   from.strides};
    call.run();
  }
  // A collective is complete when it returns, so its result is read before any barrier.
  if (verb == Verb::kPut) rocshmem_barrier_all();
  const Floats actual = dest.read();
  rocshmem_barrier_all();
  if (team.rank() < 0) return;

  std::vector<int> senders = team.members;
  if (verb <= Verb::kBroadcast) senders = {verb == Verb::kBroadcast ? senders[root] : previous()};
  for (long rank = 0; rank < long(senders.size()); ++rank) {
    const Floats theirs = numbers(from.elements, senders[rank], in_place ? 0 : 1);
    for (long i = call.start.get(0); i < call.end.get(0); ++i) {
      for (long j = call.start.get(1); j < call.end.get(1); ++j) {
        for (long k = call.start.get(2); k < call.end.get(2); ++k) {
          const float value = theirs[from.index(i, j, k) + rank * shift];
          float& result = expected[to.index(i + rank * stacking, j, k)];
          result = rank == 0 || verb == Verb::kAllgather ? value
                   : verb == Verb::kSum                  ? result + value
                   : verb == Verb::kMin                  ? std::min(result, value)
                                                         : std::max(result, value);
        }
      }
    }
  }
  EXPECT_EQ(difference(bytes_of(actual).data(), bytes_of(expected)), "")
      << "call " << int(verb) << " by " << call.threads << " threads, up to " << call.end.get(0)
      << ", " << call.end.get(1) << ", " << call.end.get(2) << (in_place ? ", in place" : "");
}

TEST(Tiles, PutsAndGetsOfAnyShapeFollowTheModel) {
  Choices choose;
  for (int turn = 0; turn < 16; ++turn) check_any_shape(choose, Verb(turn % 2), Team::world());
}

TEST(Tiles, CollectivesOfAnyShapeFollowTheModel) {
  Choices choose;
  const int size = std::max(pes() - 1, 1);
  const Team backwards = Team::world().split(size - 1, -1, size);
  for (int turn = 0; turn < 15; ++turn) {
    check_any_shape(choose, Verb(2 + turn % 5), turn % 3 == 0 ? backwards : Team::world());
  }
  rocshmem_team_destroy(backwards.handle);
}

TEST(Tiles, AReductionMayExceedTheScratchSpaceAndShareItsTensor) {
  constexpr long kRows = 40;
  constexpr long kWidth = 1000;
  constexpr long kPitch = 2 * kWidth;
  const Team team = Team::world().split(0, 1, pes());
  Floats expected = numbers(kRows * kPitch, me(), 0);
  const Array<float> matrix(expected);
  const Coordinates strides{0, kPitch, 1};
  TileCall{Verb::kSum,
           {matrix.at(kWidth), strides},
           {matrix.at(), strides},
           {},
           {1, kRows, kWidth},
           0,
           team.handle,
           64}
      .run();
  for (int pe = 0; pe < pes(); ++pe) {
    const Floats theirs = numbers(expected.size(), pe, 0);
    for (long i = 0; i < kRows * kWidth; ++i) {
      const long left = i / kWidth * kPitch + i % kWidth;
      expected[left + kWidth] = pe == 0 ? theirs[left] : expected[left + kWidth] + theirs[left];
    }
  }
  EXPECT_EQ(difference(matrix, expected), "");
  rocshmem_team_destroy(team.handle);
}

/// Sends 4 rows of shared memory in a team's numbering, overwrites them, and fetches them again.
struct ThroughSharedMemory {
  float* remote;
  rocshmem_team_t team;
  int peer;

  __device__ void operator()(Verifier verify) const {
    constexpr int kWidth = 80;
    __shared__ float own[4 * kWidth];
    __shared__ rocshmem_ctx_t ctx;
    verify(rocshmem_wg_team_create_ctx(team, 0, &ctx) == 0);
    const Tensor here{own, {0, kWidth, 1}};
    const Tensor there{remote, {0, 100, 1}};
    const Coordinates start{};
    const Coordinates end{1, 4, kWidth};
    const int i = thread_in_group();
    own[i] = float(me() * 1000 + i);
    verify(rocshmem_ctx_tile_put_wg(ctx, there, here, start, end, peer, 0) == 0);
    own[i] = -1;
    if (i == 0) rocshmem_ctx_quiet(ctx);
    verify(rocshmem_ctx_tile_get_wg(ctx, here, there, start, end, peer, 0) == 0);
    verify(own[i] == float(me() * 1000 + i));
    rocshmem_wg_ctx_destroy(&ctx);
  }
};

TEST(Tiles, TheLocalTensorMayBeSharedMemoryAndThePeCountsInTheContext) {
  const Team backwards = Team::world().split(pes() - 1, -1, pes());
  const Array<float> remote(Floats(400));
  run_in_kernel(ThroughSharedMemory{remote.at(), backwards.handle, backwards.rank_of(next())}, 1,
                320);
  rocshmem_barrier_all();
  EXPECT_EQ(remote.read()[379], float(previous() * 1000 + 319));
  rocshmem_team_destroy(backwards.handle);
}

/// The inner loops of a GPU, which the cpu device's own calls do not use. One thread plays all of
/// a group's, which it can since they never wait for each other.
struct CopyRows {
  std::uint8_t* to;
  const std::uint8_t* from;
  detail::Rows rows;
  unsigned threads;

  __device__ void operator()(Verifier /*verify*/) const {
    for (unsigned index = 0; index < threads; ++index) {
      detail::copy_rows<detail::Source::kPeer>({index, threads}, reinterpret_cast<std::byte*>(to),
                                               reinterpret_cast<const std::byte*>(from), rows);
    }
  }
};

TEST(Tiles, TheCopyOfRowsTakesAnyLengthAlignmentAndGroup) {
  constexpr std::size_t kBytes = 48 << 10;
  const Bytes data = pattern(kBytes, 1);
  const Bytes before = pattern(kBytes, 2);
  const Array<> source(data, Memory::kDevice);
  const Array<> dest(kBytes, Memory::kDevice);
  Choices choose;
  for (int turn = 0; turn < 60; ++turn) {
    const std::size_t unit = std::size_t{1} << choose.below(5);
    const bool line_up = choose.below(2) == 0;
    const std::size_t bytes = (1 + choose.length(2000 / unit)) * unit;
    const auto step = [&] {
      return line_up ? (bytes + 15) / 16 * 16 + 16 * choose.below(3)
                     : bytes + unit * choose.below(3);
    };
    const detail::Rows rows{1 + choose.length(kBytes / (bytes + 64) - 1), bytes, step(), step()};
    const std::size_t to = choose.below(16) / unit * unit;
    const std::size_t from = line_up ? to : choose.below(16) / unit * unit;
    const auto threads = unsigned(1 + choose.length(255));
    dest.write(before);
    run_in_kernel(CopyRows{dest.at(to), source.at(from), rows, threads});

    Bytes expected = before;
    for (std::size_t k = 0; k < rows.count; ++k) {
      std::copy_n(&data[from + k * rows.source_step], bytes, &expected[to + k * rows.dest_step]);
    }
    EXPECT_EQ(difference(dest, expected), "")
        << rows.count << " rows of " << bytes << " bytes by " << threads << " threads";
  }
}

TEST(Tiles, ContiguousDimensionsMergeInAnyOrder) {
  using Sizes = std::array<std::size_t, 4>;
  const auto layout = [](const Sizes& dest_strides, const Sizes& source_strides) {
    const Sizes start{};
    const Sizes end{2, 3, 5, 7};
    const detail::TileLayout found =
        detail::layout_of({nullptr, nullptr, dest_strides.data(), source_strides.data(),
                           start.data(), end.data(), 4, 2});
    return std::array{found.planes, found.rows.count, found.rows.bytes};
  };
  using Counts = std::array<std::size_t, 3>;
  EXPECT_EQ(layout({105, 35, 7, 1}, {105, 35, 7, 1}), (Counts{1, 1, 420}));
  EXPECT_EQ(layout({1, 2, 6, 30}, {1, 2, 6, 30}), (Counts{1, 1, 420}));
  EXPECT_EQ(layout({105, 35, 7, 1}, {120, 40, 8, 1}), (Counts{1, 30, 14}));
  EXPECT_EQ(layout({1, 4, 12, 60}, {1, 2, 6, 30}), (Counts{1, 105, 4}));
  EXPECT_EQ(layout({105, 35, 7, 1}, {1, 2, 6, 30}), (Counts{30, 7, 2}));
}

/// Takes the largest of every second element, as a caller with no templates does.
struct TaggedMaximum {
  void* data;
  std::size_t each;
  std::uint64_t tag;

  __device__ void operator()(Verifier verify) const {
    const std::size_t stride = 2;
    const std::size_t start = 0;
    const std::size_t end = 2;
    verify(detail::reduce_tile(detail::Thread{}, {"reduce"}, detail::TeamHandle::kWorld,
                               {data, data, &stride, &stride, &start, &end, 1, each},
                               detail::Reduction::kMax, 0,
                               detail::numbers_in(tag << ROCSHMEM_TILE_ELEMENT_TYPE_SHIFT)) == 0);
  }
};

template <typename T>
void check_tag(std::uint64_t tag) {
  // With a sign, the first element is negative on all PEs but one, and the last on all.
  const Array<T> data(std::vector<T>{T(me() == 0 ? 1 : -me()), T(me()), T(-1 - me())});
  run_in_kernel(TaggedMaximum{data.at(), sizeof(T), tag});
  const std::vector<T> expected{T(std::is_signed_v<T> || pes() == 1 ? 1 : -1), T(me()), T(-1)};
  EXPECT_TRUE(data.read() == expected) << "with the tag " << tag;
}

TEST(Tiles, FlagsCanNameTheTypeOfAReduction) {
  static_assert(ROCSHMEM_TILE_ELEMENT_FLOAT == 9 && ROCSHMEM_TILE_ELEMENT_ULONGLONG == 18);
  static_assert(ROCSHMEM_TILE_ELEMENT_TYPE_MASK == 0xff00'0000'0000'0000);
  check_tag<std::int8_t>(ROCSHMEM_TILE_ELEMENT_INT8);
  check_tag<std::uint16_t>(ROCSHMEM_TILE_ELEMENT_USHORT);
  check_tag<int>(ROCSHMEM_TILE_ELEMENT_INT);
  check_tag<std::uint64_t>(ROCSHMEM_TILE_ELEMENT_UINT64);
  check_tag<double>(ROCSHMEM_TILE_ELEMENT_DOUBLE);
}

}  // namespace
}  // namespace anyshmem::test::tiles
