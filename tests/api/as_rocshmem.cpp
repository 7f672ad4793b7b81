// rocSHMEM's own declarations, in one program with the usual ones; and the calls that its later
// releases have added.
#define ANYSHMEM_AS_ROCSHMEM
#include <string>

#include "support/kernel.hpp"

#if defined(__NVCC__)
#pragma nv_diag_suppress 20094  // It takes a reference to a function for a variable of the host.
#endif

namespace anyshmem::test {
namespace {

const auto& put_by_wave = rocshmem_int_put_nbi_wave;
const auto& fence = rocshmem_fence;
const auto& barrier_by_group = rocshmem_barrier_wg;

static_assert(std::is_same_v<rocshmem_team_t, std::uint64_t*>);
static_assert(std::is_same_v<decltype(&rocshmem_ctx_int_alltoall_wave),
                             int (*)(rocshmem_ctx_t, rocshmem_team_t, int*, const int*, int)>);

struct ThroughReferences {
  int* data;

  __device__ void operator()(Verifier verify) const {
    put_by_wave(data + 1, data, 1, next());
    fence();
    rocshmem::rocshmem_fence(next());
    barrier_by_group();
    verify(data[1] == previous());
    verify(rocshmem_int_broadcast_wave(ROCSHMEM_TEAM_WORLD, data + 2, data, 1, pes() - 1) == 0);
    verify(data[2] == pes() - 1);
    rocshmem_int_alltoall_wg(ROCSHMEM_TEAM_WORLD, data + 3 + pes(), data + 3, 1);
    for (int pe = 0; pe < pes(); ++pe) verify(data[3 + pes() + pe] == pe);
  }
};

TEST(AsRocshmem, AReferenceBindsToACall) {
  const Array<int> data(std::vector<int>(3 + 2 * pes(), me()));
  run_in_kernel(ThroughReferences{data.at()}, 1, 32);
  rocshmem_barrier_all();
}

struct CompareContexts {
  rocshmem_team_t reversed;
  void* written_default;

  __device__ void operator()(Verifier verify) const {
    rocshmem_ctx_t world;
    rocshmem_ctx_t first;
    rocshmem_ctx_t second;
    verify(rocshmem_wg_ctx_create(0, &world) == 0);
    verify(rocshmem_wg_team_create_ctx(reversed, 0, &first) == 0);
    verify(rocshmem_wg_team_create_ctx(reversed, 0, &second) == 0);
    verify(first != second && first.team_opaque == second.team_opaque);
    verify(world.team_opaque == ROCSHMEM_CTX_DEFAULT.team_opaque &&
           world.team_opaque != first.team_opaque);
    verify(rocshmem_ctx_my_pe(first) == pes() - 1 - me());
    verify(rocshmem_ctx_my_pe(rocshmem_ctx_array[99]) == me());
    rocshmem_wg_ctx_destroy(&first);
    verify(first == ROCSHMEM_CTX_INVALID && first.ctx_opaque == nullptr &&
           first.team_opaque == nullptr);

    void* const before = ROCSHMEM_CTX_DEFAULT.ctx_opaque;
    ROCSHMEM_CTX_DEFAULT.ctx_opaque = written_default;
    verify(rocshmem_ctx_n_pes(ROCSHMEM_CTX_DEFAULT) == pes());
    ROCSHMEM_CTX_DEFAULT.ctx_opaque = before;
  }
};

TEST(AsRocshmem, HandlesAreStructuresAndPointers) {
  rocshmem_team_t reversed = nullptr;
  ASSERT_EQ(
      rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, pes() - 1, -1, pes(), nullptr, 0, &reversed),
      0);
  run_in_kernel(CompareContexts{reversed, rocshmem_get_device_ctx()});
  rocshmem_ctx_t ctx = ROCSHMEM_CTX_INVALID;
  ASSERT_EQ(rocshmem_team_create_ctx(reversed, 0, &ctx), 0);
  EXPECT_EQ(rocshmem_ctx_my_pe(ctx), pes() - 1 - me());
  rocshmem_ctx_destroy(ctx);
  rocshmem_team_destroy(reversed);
}

TEST(AsRocshmem, AlignAndCallocGiveNullAsThere) {
  EXPECT_EQ(rocshmem_align(4, 64), nullptr);
  anyshmem::clear_error();
  EXPECT_EQ(rocshmem_align(64, 0), nullptr);
  EXPECT_EQ(rocshmem_calloc(0, 8), nullptr);
  void* block = rocshmem_align(8, 1);
  EXPECT_TRUE(block != nullptr && reinterpret_cast<std::uintptr_t>(block) % 128 == 0);
  rocshmem_free(block);
}

TEST(AsRocshmem, QueriesGiveTheVersionsAndTheBackend) {
  int parts[3] = {};
  rocshmem_vendor_get_version_info(parts, parts + 1, parts + 2);
  EXPECT_EQ(
      std::to_string(parts[0]) + "." + std::to_string(parts[1]) + "." + std::to_string(parts[2]),
      VERSION);
  rocshmem_info_get_version(parts, parts + 1);
  EXPECT_EQ(parts[0] * 10 + parts[1], 14);
  char name[ROCSHMEM_MAX_NAME_LEN];
  rocshmem_info_get_name(name);
  EXPECT_STREQ(name, ROCSHMEM_VENDOR_STRING);
  if (!reached_directly(next())) {
    EXPECT_EQ(rocshmem_query_backend_type(), BackendType::RO_BACKEND);
  }
}

struct SignalAndNarrowTypes {
  std::uint64_t* signals;
  __half* half;
  std::int8_t* byte;

  __host__ __device__ void operator()(Verifier /*verify*/) const {
    rocshmem_signal_set(signals, 10 + me(), next());
    rocshmem_ctx_signal_add(ROCSHMEM_CTX_DEFAULT, signals + 1, 3, next());
    rocshmem_half_p(half + 1, rocshmem_half_g(half, previous()), me());
    rocshmem_int8_p(byte, std::int8_t(-1 - me()), next());
  }
};

// Each side has fresh memory, so that one cannot pass on what the other wrote.
TEST(AsRocshmem, SignalsAndNarrowTypesWorkOnEachSide) {
  for (const bool on_host : {true, false}) {
    SCOPED_TRACE(on_host ? "on the host" : "in a kernel");
    const Words signals(2);
    const Array<std::uint16_t> halves(std::vector<std::uint16_t>{std::uint16_t(0x3c00 + me()), 0});
    const Array<std::int8_t> byte(1);
    const SignalAndNarrowTypes body{signals.at(), reinterpret_cast<__half*>(halves.at()),
                                    byte.at()};
    on_host ? run_on_host(body) : run_in_kernel(body);
    rocshmem_barrier_all();
    EXPECT_EQ(signals.read(), (std::vector<std::uint64_t>{10U + previous(), 3}));
    EXPECT_EQ(halves.read()[1], 0x3c00 + previous());
    EXPECT_EQ(byte.read()[0], -1 - previous());
  }
}

TEST(AsRocshmem, AStreamOrdersSignalsSyncsAndReductions) {
  const Words signals(2);
  const Array<int> numbers(std::vector<int>{me() + 1, 0});
  const Stream stream;
  rocshmem_signal_set_on_stream(signals.at(), 5 + me(), next(), stream.get());
  rocshmem_signal_add_on_stream(signals.at(1), 2, next(), stream.get());
  rocshmem_quiet_on_stream(stream.get());
  rocshmem_sync_all_on_stream(stream.get());
  rocshmem_signal_add_on_stream(signals.at(1), 1, previous(), stream.get());
  rocshmem_barrier_on_stream(ROCSHMEM_TEAM_WORLD, stream.get());
  EXPECT_EQ(rocshmem_ctx_int_sum_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD,
                                                  numbers.at(1), numbers.at(), 1, stream.get()),
            0);
  rocshmem_team_sync_on_stream(ROCSHMEM_TEAM_WORLD, stream.get());
  stream.synchronize();
  EXPECT_EQ(signals.read(), (std::vector<std::uint64_t>{5U + previous(), 3}));
  EXPECT_EQ(numbers.read()[1], pes() * (pes() + 1) / 2);
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), Arguments... arguments) {
  const Stream stream;
  hipLaunchKernelGGL(kernel, 1, 32, 0, stream.get(), Parameters(arguments)...);
  check(hipGetLastError());
  stream.synchronize();
}

TEST(AsRocshmem, TheHeadersKernelsMakeTheirCalls) {
  const Words signal(1);
  const Array<int> data(std::vector<int>(6 + 2 * pes(), me()));
  auto* const world = ROCSHMEM_TEAM_WORLD;
  launch(rocshmem_putmem_kernel<>, data.at(1), data.at(), 4, next());
  launch(rocshmem_getmem_kernel<>, data.at(2), data.at(), 4, next());
  launch(rocshmem_signal_set_kernel<>, signal.at(), 4, next());
  launch(rocshmem_quiet_kernel<>);
  launch(rocshmem_sync_all_kernel<>);
  launch(rocshmem_putmem_signal_kernel<>, data.at(3), data.at(), 4, signal.at(), 2,
         ROCSHMEM_SIGNAL_ADD, previous());
  launch(rocshmem_signal_add_kernel<>, signal.at(), 1, next());
  launch(rocshmem_signal_wait_until_kernel<>, signal.at(), ROCSHMEM_CMP_EQ, 7);
  launch(rocshmem_barrier_all_kernel<>);
  launch(rocshmem_broadcastmem_kernel<>, world, data.at(4), data.at(), 4, 0);
  launch(rocshmem_team_sync_kernel<>, world);
  launch(rocshmem_reduce_on_stream_kernel<int, ROCSHMEM_MAX>, world, data.at(5), data.at(), 1);
  launch(rocshmem_alltoallmem_kernel<>, world, data.at(6 + pes()), data.at(6), 4);
  launch(rocshmem_barrier_kernel<>, world);

  std::vector<int> expected{me(), previous(), next(), next(), 0, pes() - 1};
  expected.resize(6 + pes(), me());
  for (int pe = 0; pe < pes(); ++pe) expected.push_back(pe);
  EXPECT_EQ(data.read(), expected);
}

}  // namespace
}  // namespace anyshmem::test
