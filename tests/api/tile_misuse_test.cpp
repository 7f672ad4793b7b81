// Wrong calls on tiles, in checked and in unchecked code.
#include "tile_call.hpp"

namespace anyshmem::test::tiles {
namespace {

/// A good call on two matrices of 4 by 8, which the tests below spoil.
TileCall good_call(Verb verb, const Array<float>& dest, const Array<float>& source) {
  return {verb, {dest.at(), {0, 8, 1}}, {source.at(), {0, 8, 1}}, {}, {1, 4, 8}};
}

#if defined(ANYSHMEM_DEVICE_CUDA) || defined(ANYSHMEM_DEVICE_HIP)

TEST(Tiles, UncheckedCodeRefusesABadBoxPeOrTeam) {
  const Array<float> dest(Floats(32, 1));
  const Array<float> source(Floats(32, 2));
  for (int turn = 0; turn < 7; ++turn) {
    TileCall call = good_call(Verb(turn), dest, source);
    call.result = ROCSHMEM_ERROR;
    if (turn % 2 == 1) call.start.values[2] = turn == 1 ? -1 : 9;
    if (turn % 2 == 0 && turn != 6) call.pe = pes();
    if (turn == 6) call.team = ROCSHMEM_TEAM_INVALID;
    call.run();
  }
  rocshmem_barrier_all();
  EXPECT_EQ(dest.read(), Floats(32, 1));
}

#else

/// Like the other tests of misuse, this runs alone and starts processes of its own.
void check_tile_refused(Verb verb, void (*spoil)(TileCall& call), const std::string& message) {
  const Array<float> dest(Floats(32, 1));
  const Array<float> source(Floats(32, 2));
  TileCall call = good_call(verb, dest, source);
  spoil(call);
  EXPECT_EXIT(call.run(), testing::ExitedWithCode(1),
              "^anyshmem: PE 0: rocshmem_tile_[a-z_]*: [^\n]*" + message + "[^\n]*\n$");
}

TEST(Misuse, OfATile) {
  check_tile_refused(
      Verb::kPut, [](TileCall& call) { call.start.values[1] = 5; },
      "in dimension 1 the tile starts at 5 and has the boundary 4");
  check_tile_refused(
      Verb::kGet, [](TileCall& call) { call.start.values[2] = -1; }, "starts at -1");
  check_tile_refused(
      Verb::kPut, [](TileCall& call) { call.end.values[1] = 5; }, "cannot access 160 bytes");
  check_tile_refused(
      Verb::kGet, [](TileCall& call) { call.pe = 77; }, "PE 77 is out of range");
  check_tile_refused(
      Verb::kGet, [](TileCall& call) { call.dest.strides.values[1] = 7; },
      "a stride is 7, but must be at least 8");
  check_tile_refused(
      Verb::kPut, [](TileCall& call) { call.source.strides.values[1] = -8; }, "a stride is -8");
  check_tile_refused(
      Verb::kPut, [](TileCall& call) { call.source.strides.values[1] = 1L << 62; }, "absurdly");
}

TEST(Misuse, OfACollectiveOfTiles) {
  check_tile_refused(
      Verb::kBroadcast, [](TileCall& call) { call.pe = 1; }, "root 1 is out of range");
  check_tile_refused(
      Verb::kAllgather, [](TileCall& call) { call.team = ROCSHMEM_TEAM_INVALID; }, "TEAM_INVALID");
  check_tile_refused(
      Verb::kMin, [](TileCall& call) { call.source.strides.values[2] = 2; }, "run past its end");
  check_tile_refused(
      Verb::kSum,
      [](TileCall& call) {
        call.source.data = call.dest.data + 9;
        call.end = {1, 2, 4};
      },
      "overlaps source");
}

#endif

}  // namespace
}  // namespace anyshmem::test::tiles
