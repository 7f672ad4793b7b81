// A made-up dialect that differs from rocSHMEM's in every way that the typed layer offers. Through
// it, kernels reach the parts of the core for which rocSHMEM has no names.
#include <algorithm>

#include "support/kernel.hpp"

// clang-format off
#define TOY_THREAD(ctx, n, name) toy##n##name
#define TOY_WAVE(ctx, n, name) toyx##n##name##_warp
#define TOY_WORKGROUP(ctx, n, name) toyx##n##name##_block
#define TOY_TEAM int
#define TOY_COUNT int
#define TOY_INLINES false
#define TOY_NBI kAtQuiet
#define TOY_TEAM_OF(team) detail::TeamHandle(team + 1)
#define TOY_READ const
#define TOY_CMP_OF(cmp) (5 - cmp)
#define TOY_SIGNAL_OF(op) (op - 9)

namespace anyshmem::toy {
constexpr int kWorld = 0, kSignalAdd = 10, kLessEqual = 0, kGreater = 3;

ANYSHMEM_RMA(TOY, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, short, _short)
ANYSHMEM_STRIDED(TOY, ANYSHMEM_PLAIN, ANYSHMEM_C_FUNCTION, short, _short)
ANYSHMEM_SCOPES(ANYSHMEM_COLLECT, TOY, ANYSHMEM_PLAIN, ANYSHMEM_FUNCTION, short, _short)
ANYSHMEM_WAITS(TOY, ANYSHMEM_PLAIN, ANYSHMEM_FUNCTION, uint64_t, _uint64)
}  // namespace anyshmem::toy
// clang-format on

namespace anyshmem::test {
namespace {

using Shorts = std::vector<short>;

/// What a PE's source holds.
Shorts numbered(std::size_t count, int pe) {
  Shorts values(count);
  std::iota(values.begin(), values.end(), short(pe * 1000 + 1));
  return values;
}

enum class Caller { kHost, kThread, kWave, kWorkgroup };
constexpr Caller kCallers[] = {Caller::kHost, Caller::kThread, Caller::kWave, Caller::kWorkgroup};

template <typename Body>
struct InScope {
  Body body;
  Caller scope;

  __device__ void operator()(Verifier verify) const {
    if (scope == Caller::kThread) body(detail::Caller{}, verify);
    if (scope == Caller::kWave) body(detail::Wave{}, verify);
    if (scope == Caller::kWorkgroup) body(detail::Workgroup{}, verify);
  }
};

template <typename Body>
void run_in_scope(Caller scope, const Body& body) {
  if (scope == Caller::kHost) {
    run_on_host([&](Verifier verify) { body(detail::Library{}, verify); });
  } else {
    const unsigned threads = scope == Caller::kThread ? 1 : scope == Caller::kWave ? 32 : 96;
    run_in_kernel(InScope<Body>{body, scope}, 1, threads);
  }
  rocshmem_barrier_all();
}

struct SignalInToyTerms {
  short* data;
  uint64_t* signal;

  __device__ void operator()(Verifier verify) const {
    const auto& put = toy::toyx_short_put_signal_block;  // Only a plain function binds like this.
    put(data + 1, data, 1, signal, 3, toy::kSignalAdd, next());
    toy::toy_uint64_wait_until(signal, toy::kGreater, 4);
    verify(toy::toy_uint64_test(signal, toy::kLessEqual, 7) == 1);
    verify(toy::toy_uint64_test(signal, toy::kLessEqual, 6) == 0);
    toy::toyx_short_iget_block(data + 2, data, 2, 1, 2, me());
    verify(toy::toyx_short_collect_block(toy::kWorld, data + 5, data, 1) == 0);
  }
};

TEST(Dialect, HasItsOwnNamesConstantsAndLinkage) {
  Shorts expected(5 + pes());
  expected[0] = short(100 + me());
  const Array<short> data(expected);
  const Words signal(std::vector<std::uint64_t>{4});
  run_in_kernel(SignalInToyTerms{data.at(), signal.at()}, 1, 64);
  expected[1] = expected[4] = short(100 + previous());
  expected[2] = expected[0];
  std::iota(expected.begin() + 5, expected.end(), 100);
  EXPECT_EQ(data.read(), expected);
}

struct MoveBlocks {
  detail::Strided blocks;
  enum Kind { kPut, kGet, kAlltoall } kind;

  template <typename G>
  __host__ __device__ void operator()(G group, Verifier verify) const {
    if (kind == kPut) detail::put_strided(group, {"put"}, blocks, next());
    if (kind == kGet) detail::get_strided(group, {"get"}, blocks, previous());
    if (kind == kAlltoall) {
      verify(detail::alltoall_strided(group, {"alltoall"}, ROCSHMEM_TEAM_WORLD, blocks) == 0);
    }
    if (kind == kPut) rocshmem_quiet();
  }
};

TEST(Dialect, StridedCallsFollowTheModel) {
  Choices choose;
  for (int turn = 0; turn < 24; ++turn) {
    const auto kind = MoveBlocks::Kind(turn % 3);
    const std::size_t block = turn < 12 ? choose.between(1, 3) : choose.between(30, 200);
    const std::size_t count = choose.below(turn < 12 ? 120 : 6);
    const std::size_t dest_stride = block + choose.below(3);
    const std::size_t source_stride = block + choose.below(3);
    const std::size_t parts = kind == MoveBlocks::kAlltoall ? pes() : 1;
    const Array<short> source(numbered(parts * count * source_stride + 1, me()));
    const Array<short> dest(parts * count * dest_stride + 1);
    run_in_scope(kCallers[turn / 3 % 4],
                 MoveBlocks{{dest.at(), source.at(), std::ptrdiff_t(dest_stride),
                             std::ptrdiff_t(source_stride), block, count, sizeof(short)},
                            kind});

    Shorts expected(dest.size());
    for (std::size_t part = 0; part < parts; ++part) {
      const Shorts theirs = numbered(source.size(), parts == 1 ? previous() : int(part));
      const std::size_t first = parts == 1 ? 0 : me() * count;
      for (std::size_t k = 0; k < count; ++k) {
        std::copy_n(&theirs[(first + k) * source_stride], block,
                    &expected[(part * count + k) * dest_stride]);
      }
    }
    EXPECT_EQ(dest.read(), expected) << "in turn " << turn;
  }
}

struct Collect {
  short* dest;
  const short* source;
  std::size_t count;

  template <typename G>
  __host__ __device__ void operator()(G group, Verifier verify) const {
    verify(detail::collect(group, {"collect"}, ROCSHMEM_TEAM_WORLD, dest, source, count, 2) == 0);
  }
};

TEST(Dialect, CollectConcatenatesUnequalParts) {
  constexpr std::size_t kMost = 5000;
  const Array<short> source(numbered(kMost, me()));
  Choices choose;
  for (const Caller scope : kCallers) {
    const Array<short> dest(kMost * pes());
    Shorts expected;
    std::size_t ours = 0;
    for (int pe = 0; pe < pes(); ++pe) {
      const Shorts part = numbered(choose.below(3) == 0 ? 0 : choose.length(kMost), pe);
      expected.insert(expected.end(), part.begin(), part.end());
      if (pe == me()) ours = part.size();
    }
    expected.resize(dest.size());
    run_in_scope(scope, Collect{dest.at(), source.at(), ours});
    EXPECT_EQ(dest.read(), expected);
  }
}

}  // namespace
}  // namespace anyshmem::test
