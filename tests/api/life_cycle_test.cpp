// Init and finalize, and code that arrives in the process after init.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "support/kernel.hpp"
#include "support/script.hpp"

namespace anyshmem::test {
namespace {

/// The interpreter's kernel is in another translation unit than this one.
struct KnowsItsPlace {
  Place place;

  __device__ void operator()(Verifier verify) const {
    verify(me() == place.pe && pes() == place.pes);
  }
};

void check_job_works(Place place = place_before_init()) {
  EXPECT_EQ(me(), place.pe);
  EXPECT_EQ(pes(), place.pes);
  run_in_kernel(KnowsItsPlace{place});
  for (const Group group : {kHost, kWorkGroup, kStream}) {
    const Words words(2);
    Script script(group);
    script.store(words.at(0), word(me() + 1)).put(words.at(1), words.at(0), 8, next());
    script.barrier_all().expect(words.at(1), word(previous() + 1), "the put").run();
  }
}

void restart() {
  rocshmem_finalize();
  rocshmem_init();
}

TEST(LifeCycle, APeKnowsItsPlaceBeforeInitAndInEveryTranslationUnit) { check_job_works(); }

TEST(LifeCycle, InitAndFinalizeNest) {
  const Array<> kept(pattern(100, me()));
  rocshmem_init();
  rocshmem_init();
  rocshmem_finalize();
  rocshmem_finalize();
  EXPECT_EQ(kept.read_from(next()), pattern(100, next()));
}

TEST(LifeCycle, InitWorksAgainAfterAFinalizeThatHadToCleanUp) {
  for (int life = 0; life < 2; ++life) {
    auto* leaked = static_cast<int*>(rocshmem_malloc(1000));
    rocshmem_ctx_t ctx = ROCSHMEM_CTX_INVALID;
    EXPECT_EQ(rocshmem_team_create_ctx(Team::world().split(0, 1, pes()).handle, 0, &ctx), 0);
    rocshmem_ctx_int_p(ctx, leaked, 1, next());
    restart();
    check_job_works();
  }
}

TEST(UniqueId, MakesAJobWithRanksOfTheProgramsChoice) {
  rocshmem_uniqueid_t id{};
  if (me() == 0) {
    EXPECT_EQ(rocshmem_get_uniqueid(&id), ROCSHMEM_SUCCESS);
  }
  const Bytes shared = Array<>(Bytes(id.begin(), id.end())).read_from(0);
  std::copy(shared.begin(), shared.end(), id.begin());
  const Place reversed{pes() - 1 - me(), pes()};
  rocshmem_finalize();

  rocshmem_init_attr_t attr{};
  EXPECT_EQ(rocshmem_set_attr_uniqueid_args(reversed.pe, reversed.pes, &id, &attr), 0);
  ASSERT_EQ(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr), ROCSHMEM_SUCCESS);
  check_job_works(reversed);
  restart();
}

TEST(UniqueId, BadAttributesAreRefusedAndInitStillWorks) {
  rocshmem_finalize();
  rocshmem_init_attr_t attr{};
  EXPECT_NE(rocshmem_get_uniqueid(nullptr), ROCSHMEM_SUCCESS);
  EXPECT_EQ(rocshmem_get_uniqueid(&attr.uid), ROCSHMEM_SUCCESS);
  attr.rank = 2;
  attr.nranks = 2;
  EXPECT_NE(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr), ROCSHMEM_SUCCESS);
  EXPECT_NE(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, nullptr), ROCSHMEM_SUCCESS);
  EXPECT_STREQ(
      anyshmem::last_error(),
      ("anyshmem: PE " + std::to_string(me()) + ": rocshmem_init_attr: attr is null").c_str());
  attr.rank = 0;
  EXPECT_NE(rocshmem_init_attr(99, &attr), ROCSHMEM_SUCCESS);
  rocshmem_init();
  check_job_works();
}

TEST(Heap, WhenOnePeCannotAllocateNoneDoes) {
  if (me() == pes() - 1) setenv("ROCSHMEM_HEAP_SIZE", "32M", 1);
  restart();
  EXPECT_EQ(rocshmem_malloc(64 << 20), nullptr);
  check_job_works();
  unsetenv("ROCSHMEM_HEAP_SIZE");
  restart();
}

/// Checks that `greet` has every PE put its number, plus one, in the next PE's slot.
template <typename Greet>
void check_greeting(const Greet& greet) {
  const Array<int> slot(1);
  greet(slot.at());
  check(hipDeviceSynchronize());
  rocshmem_barrier_all();
  EXPECT_EQ(slot.read()[0], previous() + 1);
}

TEST(LifeCycle, ALibraryLoadedAfterInitWorksAndCanBeUnloaded) {
  std::shared_ptr<void> library(dlopen(ANYSHMEM_TEST_PLUGIN, RTLD_NOW), [](void* handle) {
    if (handle != nullptr) dlclose(handle);
  });
  ASSERT_TRUE(library) << dlerror();
  const auto greet = reinterpret_cast<void (*)(int*)>(dlsym(library.get(), "launch_greeting"));
  check_greeting(greet);
  restart();
  check_greeting(greet);
  library.reset();
  restart();
  check_job_works();
}

#ifdef ANYSHMEM_TEST_MODULE
TEST(LifeCycle, AModuleLoadedAtRunTimeWorksAfterEachInit) {
  hipModule_t module = nullptr;
  check(hipModuleLoad(&module, ANYSHMEM_TEST_MODULE));
  const auto owner = owning(module, hipModuleUnload);
  const auto launcher = [&](const char* kernel) {
    return [=](int* slot) {
      void* ctx = rocshmem_get_device_ctx();
      std::array<void*, 2> arguments{&slot, &ctx};
      hipFunction_t function = nullptr;
      check(hipModuleGetFunction(&function, module, kernel));
      check(
          hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr));
    };
  };
  for (int life = 0; life < 2; ++life) {
    check_greeting(launcher("greet_on_context"));
    anyshmem::module_init(module);
    check_greeting(launcher("greet"));
    restart();
  }
}

/// Whether a module holds some job's addresses. Kernels would show that only where those move.
bool holds_a_job(hipModule_t module) {
  hipDeviceptr_t address{};
  std::size_t bytes = 0;
  check(hipModuleGetGlobal(&address, &bytes, module, "anyshmem_state"));
  detail::State state{};
  check(hipMemcpy(&state, address, sizeof state, hipMemcpyDeviceToHost));
  return state.job != nullptr;
}

TEST(LifeCycle, FinalizeBlanksTheModulesThatAreStillLoaded) {
  std::array<hipModule_t, 4> modules{};
  for (hipModule_t& module : modules) check(hipModuleLoad(&module, ANYSHMEM_TEST_MODULE));
  const auto [gone, plain, on_stream, also_gone] = modules;
  for (hipModule_t module : {gone, plain, also_gone}) anyshmem::module_init(module);
  EXPECT_EQ(rocshmem_hipmodule_init(on_stream), ROCSHMEM_SUCCESS);
  check(hipDeviceSynchronize());
  for (hipModule_t module : modules) EXPECT_TRUE(holds_a_job(module));

  for (hipModule_t module : {gone, also_gone}) check(hipModuleUnload(module));
  restart();
  for (hipModule_t module : {plain, on_stream}) {
    EXPECT_FALSE(holds_a_job(module));
    check(hipModuleUnload(module));
  }
  check_job_works();
}
#endif

}  // namespace
}  // namespace anyshmem::test
