// A wrong argument ends the program with one line that names the PE, the call and the value.
// These tests start processes of their own, so they run alone, with no launcher.
#include <anyshmem/collectives.hpp>

#include "support/kernel.hpp"

namespace anyshmem::test {
namespace {

void check_refused(void (*misuse)(long* symmetric), const std::string& message) {
  const Array<long> symmetric(4);
  EXPECT_EXIT(misuse(symmetric.at()), testing::ExitedWithCode(1),
              "^anyshmem: PE 0: " + message + "[^\n]*\n$");
}

TEST(Misuse, OfAPeOutOfRange) {
  check_refused([](long* x) { rocshmem_long_p(x, 1, 77); }, "[a-z_]*p(ut)?: [^\n]*77");
  check_refused([](long* x) { rocshmem_long_atomic_inc(x, -3); }, "[a-z_]*atomic[a-z_]*: [^\n]*-3");
  check_refused([](long* x) { rocshmem_getmem_on_stream(x, x + 1, 8, 77, nullptr); },
                "[a-z_]*get[a-z_]*: [^\n]*77");
}

TEST(Misuse, OfARootOutsideTheTeam) {
  check_refused(
      [](long* x) {
        rocshmem_ctx_long_broadcast(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, x, x + 1, 1, 77);
      },
      "[a-z_]*broadcast[a-z_]*: [^\n]*77");
}

TEST(Misuse, OfAnAddressOutsideTheHeap) {
  check_refused([](long* x) { rocshmem_putmem(reinterpret_cast<void*>(0x1230), x, 8, 0); },
                "[a-z_]*put[a-z_]*: [^\n]*0x1230");
  check_refused([](long* /*x*/) { rocshmem_free(reinterpret_cast<void*>(0x1230)); },
                "[a-z_]*free: [^\n]*0x1230");
}

TEST(Misuse, OfAnUnknownComparisonOrSignalOperation) {
  check_refused([](long* x) { rocshmem_long_wait_until(x, 77, 0); },
                "[a-z_]*wait[a-z_]*: [^\n]*77");
  check_refused([](long* x) { rocshmem_long_test(x, 77, 0); }, "[a-z_]*test: [^\n]*77");
  check_refused(
      [](long* x) { rocshmem_putmem_signal(x, x, 0, reinterpret_cast<uint64_t*>(x), 1, 77, 0); },
      "[a-z_]*signal: [^\n]*77");
}

TEST(Misuse, OfAStrideShorterThanItsBlock) {
  check_refused(
      [](long* x) {
        detail::put_strided(detail::Library{}, {"iput"}, {x, x, 2, -1, 1, 2, 8}, 0);
      },
      "iput: a stride is -1, but must be at least 1");
}

#ifdef ANYSHMEM_TEST_MODULE
TEST(Misuse, OfAModuleOfAnotherVersion) {
  check_refused(
      [](long* /*x*/) {
        hipModule_t module = nullptr;
        check(hipModuleLoad(&module, ANYSHMEM_TEST_MODULE));
        hipDeviceptr_t state{};
        std::size_t bytes = 0;
        check(hipModuleGetGlobal(&state, &bytes, module, "anyshmem_state"));
        const detail::Version other{7, 8, 9, 10};
        copy(reinterpret_cast<void*>(state), &other, sizeof other);
        anyshmem::module_init(module);
      },
      "anyshmem::module_init: the module was built with anyshmem 7.8.9 .ABI 10., but this library "
      "is ");
}
#endif

TEST(Misuse, ThatRocshmemLetsPassNamesTheSwitch) {
  const std::string hint = "[^\n]*; ANYSHMEM_STRICT=off lets that pass";
  check_refused([](long* x) { rocshmem_long_p(x + 4, 1, 0); }, "rocshmem_long_p: " + hint);
  check_refused(
      [](long* x) {
        rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, x, x + 1, 2);
      },
      hint);
  check_refused(
      [](long* x) {
        const long local = 1;
        rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, x, &local, 1);
      },
      hint);
}

TEST(Misuse, OfANullList) {
  check_refused([](long* x) { rocshmem_long_test_all_vector(x, 4, nullptr, 0, nullptr); },
                "[a-z_]*vector: a null pointer was given for 32 bytes");
  check_refused([](long* x) { rocshmem_long_test_some(x, 3, nullptr, nullptr, 0, 0); },
                "[a-z_]*some: a null pointer was given for 24 bytes");
  check_refused([](long* /*x*/) { rocshmem_pe_quiet(nullptr, 2); },
                "[a-z_]*quiet: a null pointer was given for 8 bytes");
}

TEST(Misuse, OfArraysThatOverlap) {
  const std::string message = "[a-z_]*: dest, [^\n]*8[^\n]*, overlaps source, [^\n]*";
  constexpr rocshmem_ctx_t kCtx = ROCSHMEM_CTX_DEFAULT;
  constexpr rocshmem_team_t kTeam = ROCSHMEM_TEAM_WORLD;
  check_refused([](long* x) { rocshmem_ctx_long_sum_reduce(kCtx, kTeam, x + 1, x, 2); }, message);
  check_refused([](long* x) { rocshmem_ctx_long_broadcast(kCtx, kTeam, x + 1, x + 2, 2, 0); },
                message);
  check_refused([](long* x) { rocshmem_ctx_long_sum_reduce_scatter(kCtx, kTeam, x + 1, x, 2); },
                message);
  check_refused([](long* x) { rocshmem_alltoallmem_on_stream(kTeam, x + 1, x, 9, nullptr); },
                message);
}

TEST(Misuse, OfACollectiveOnChannels) {
  constexpr rocshmem_team_t kTeam = ROCSHMEM_TEAM_WORLD;
  check_refused([](long* x) { all_reduce(kTeam, x + 1, x, 2, Op::kSum, nullptr); },
                "anyshmem::all_reduce: dest, [^\n]*overlaps source");
  check_refused([](long* x) { all_gather(kTeam, x, x, 5, nullptr); },
                "anyshmem::all_gather: cannot access 40 bytes");
  check_refused([](long* x) { alltoall(kTeam, x, x + 2, ~0UL, nullptr); },
                "anyshmem::alltoall: the count is negative");
  check_refused([](long* x) { broadcast(kTeam, x, x, 1, 1, nullptr); },
                "anyshmem::broadcast: root 1 is out of range");
  check_refused([](long* /*x*/) { all_reduce<float>(kTeam, {}, {}, 0, Op::kXor, nullptr); },
                "anyshmem::all_reduce: dtype is 544");
  check_refused([](long* /*x*/) { all_reduce_rms_norm<float>(kTeam, {}, {}, {}, {}, 1, 3, 0, {}); },
                "anyshmem::all_reduce_rms_norm: a row has 12 bytes");
  check_refused([](long* /*x*/) { prepare_team(kTeam, {-2}); },
                "anyshmem::prepare_team: multiprocessors is -2");
}

TEST(Misuse, OfADestroyedTeam) {
  check_refused(
      [](long* x) {
        rocshmem_team_t team = Team::world().split(0, 1, 1).handle;
        rocshmem_team_destroy(team);
        rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, team, x, x, 1);
      },
      "[a-z_]*reduce: [^\n]*destroyed");
}

void replay(const Graph& graph) {
  graph.launch();
  rocshmem_finalize();
}

TEST(Misuse, OfAGraphThatHasOutlivedWhatItUses) {
  const std::string message = "a captured call: [^\n]*replayed after ";
  check_refused(
      [](long* x) {
        const Stream stream;
        const rocshmem_team_t team = Team::world().split(0, 1, 1).handle;
        const Graph graph(stream.get(),
                          [&] { rocshmem_long_sum_reduce_on_stream(team, x, x, 1, stream.get()); });
        rocshmem_team_destroy(team);
        static_cast<void>(Team::world().split(0, 1, 1));
        replay(graph);
      },
      message + "its team was destroyed");
  check_refused(
      [](long* x) {
        const Stream stream;
        auto* block = static_cast<char*>(rocshmem_malloc(64));
        const Graph graph(stream.get(),
                          [&] { rocshmem_putmem_on_stream(block + 8, x, 8, 0, stream.get()); });
        rocshmem_free(block);
        static_cast<void>(rocshmem_malloc(64));
        replay(graph);
      },
      message + "memory that it uses was freed");
  check_refused(
      [](long* x) {
        const Stream stream;
        auto* row = reinterpret_cast<float*>(x);
        auto* residual = static_cast<float*>(rocshmem_malloc(16));
        const Graph graph(stream.get(), [&] {
          all_reduce_rms_norm(ROCSHMEM_TEAM_WORLD, row, row, residual, row + 4, 1, 4, 1,
                              stream.get());
        });
        rocshmem_free(residual);
        replay(graph);
      },
      message + "memory that it uses was freed");
  check_refused(
      [](long* /*x*/) {
        const Stream stream;
        const Graph graph(stream.get(), [&] { rocshmem_barrier_all_on_stream(stream.get()); });
        rocshmem_finalize();
        rocshmem_init();
        replay(graph);
      },
      message + "its job was finalized");
}

struct SyncsATeam {
  rocshmem_team_t team;

  __device__ void operator()(Verifier /*verify*/) const {
    rocshmem_ctx_sync(ROCSHMEM_CTX_DEFAULT, team);
  }
};

TEST(Misuse, OfADestroyedTeamInAKernel) {
  check_refused(
      [](long* /*x*/) {
        const rocshmem_team_t team = Team::world().split(0, 1, 1).handle;
        rocshmem_team_destroy(team);
        run_in_kernel(SyncsATeam{team});
        rocshmem_finalize();
      },
      "[a-z_]*sync: [^\n]*destroyed");
}

TEST(Misuse, OfACallOutsideInitAndFinalize) {
  check_refused(
      [](long* /*x*/) {
        rocshmem_finalize();
        rocshmem_barrier_all();
      },
      "[a-z_]*barrier[a-z_]*: [^\n]*init");
}

#if !defined(ANYSHMEM_DEVICE_CUDA) && !defined(ANYSHMEM_DEVICE_HIP)
struct WrongInKernel {
  long* symmetric;
  int pe;
  int cmp;

  __device__ void operator()(Verifier /*verify*/) const {
    rocshmem_long_p(symmetric, 1, pe);
    rocshmem_long_wait_until(symmetric, cmp, 1);
  }
};

TEST(Misuse, InAKernelOfTheCpuDevice) {
  check_refused(
      [](long* x) {
        run_in_kernel(WrongInKernel{x, 77, ROCSHMEM_CMP_EQ}, 2, 64);
      },
      "[^\n]*77");
  check_refused([](long* x) { run_in_kernel(WrongInKernel{x, 0, 77}, 2, 64); }, "[^\n]*77");
  check_refused(
      [](long* /*x*/) {
        run_in_kernel(WrongInKernel{reinterpret_cast<long*>(0x1230), 0, ROCSHMEM_CMP_EQ});
      },
      "[^\n]*0x1230");
}
#endif

}  // namespace
}  // namespace anyshmem::test
