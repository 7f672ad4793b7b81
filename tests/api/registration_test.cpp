// Registration of the program's own memory, local and symmetric.
#include <algorithm>
#include <anyshmem/anyshmem.hpp>
#include <array>
#include <cstdlib>
#include <list>

#include "support/kernel.hpp"
#include "support/script.hpp"
#include "support/virtual_memory.hpp"

namespace anyshmem::test {
namespace {

bool has_setting(const char* name, const std::string& start) {
  const char* value = std::getenv(name);
  return value != nullptr && std::string(value).rfind(start, 0) == 0;
}

/// The setting that keeps this job from registering symmetric memory, or null.
const char* obstacle_to_registration() {
#if defined(__HIP__) || defined(__CUDACC__)
  if (has_setting("ANYSHMEM_HEAP", "host")) return "ANYSHMEM_HEAP=host";
#endif
#if defined(__HIP__)
  constexpr bool kHeapIsFixedByDefault = true;
#else
  constexpr bool kHeapIsFixedByDefault = false;
#endif
  const bool is_fixed = kHeapIsFixedByDefault || has_setting("TEST_HIP_HOST", "1");
  const char* allocator = "ROCSHMEM_HEAP_ALLOCATOR_TYPE";
  return is_fixed && !has_setting(allocator, "vmm") ? allocator : nullptr;
}

/// Expects that this thread's latest failure had this cause, and forgets it.
void expect_cause(const std::string& cause) {
  const char* error = anyshmem::last_error();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, std::string(error != nullptr ? error : ""));
  anyshmem::clear_error();
}

void expect_not_registered(void* memory, std::size_t size, const std::string& cause) {
  EXPECT_EQ(rocshmem_buffer_register_symmetric(memory, size), nullptr) << cause;
  expect_cause(cause);
}

class Registered {
 public:
  explicit Registered(const std::vector<std::size_t>& pieces)
      : own_(pieces), symmetric_(rocshmem_buffer_register_symmetric(own_.at(), own_.size())) {
    if (symmetric_ == nullptr) throw std::runtime_error("the registration has failed");
  }
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() { EXPECT_EQ(rocshmem_buffer_unregister_symmetric(symmetric_), ROCSHMEM_SUCCESS); }

  [[nodiscard]] const VirtualArray& own() const { return own_; }
  [[nodiscard]] std::uint8_t* at(std::size_t offset = 0) const {
    return static_cast<std::uint8_t*>(symmetric_) + offset;
  }

 private:
  VirtualArray own_;
  void* symmetric_;
};

class Registration : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* obstacle = obstacle_to_registration()) GTEST_SKIP() << obstacle;
  }
};

TEST(Buffers, AreRefusedOnlyIfTheyOverlapOrAreUnknown) {
  std::array<char, 64> memory{};
  std::array<int, 64> owner{};  // The turn that registered each byte, or 0.
  Choices choose;
  for (int turn = 1; turn <= 24; ++turn) {
    const int first = choose.between(0, 47);
    const int size = choose.between(1, 16);
    if (turn % 3 == 0) {
      const int held = owner[first];
      EXPECT_EQ(rocshmem_buffer_unregister(&memory[first]),
                held != 0 ? ROCSHMEM_SUCCESS : ROCSHMEM_ERROR);
      std::replace(owner.begin(), owner.end(), held, 0);
      continue;
    }
    const bool is_free = std::count(&owner[first], &owner[first] + size, 0) == size;
    EXPECT_EQ(rocshmem_buffer_register(&memory[first], size),
              is_free ? ROCSHMEM_SUCCESS : ROCSHMEM_ERROR);
    if (is_free) std::fill_n(&owner[first], size, turn);
  }
  rocshmem_buffer_unregister_all();
  EXPECT_EQ(rocshmem_buffer_register(nullptr, 8), ROCSHMEM_ERROR);
  EXPECT_EQ(rocshmem_buffer_register(memory.data(), 0), ROCSHMEM_ERROR);
  EXPECT_EQ(rocshmem_buffer_register(memory.data(), SIZE_MAX), ROCSHMEM_ERROR);
  expect_cause("absurdly large");
  EXPECT_EQ(rocshmem_buffer_register(memory.data(), memory.size()), ROCSHMEM_SUCCESS);
  rocshmem_buffer_unregister_all();
}

struct Exchange {
  int* dest;
  const int* source;
  int count;
  __device__ void operator()(Verifier /*verify*/) const {
    rocshmem_ctx_int_alltoall_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, dest, source, count);
  }
};

TEST(Buffers, CanBeTheSourceOfAnAlltoall) {
  for (const int count : {3, 5000}) {
    std::vector<int> sent;
    std::vector<int> expected;
    for (int i = 0; i < count * pes(); ++i) {
      sent.push_back(i * pes() + me());
      expected.push_back((me() * count + i % count) * pes() + i / count);
    }
    const Array<int> source(sent, Memory::kDevice);
    const Array<int> dest(sent.size());
    ASSERT_EQ(rocshmem_buffer_register(source.at(), sent.size() * sizeof(int)), 0);
    run_in_kernel(Exchange{dest.at(), source.at(), count}, 1, 64);
    EXPECT_EQ(dest.read(), expected);
    EXPECT_EQ(rocshmem_buffer_unregister(source.at()), 0);
  }
}

TEST(Buffers, AHeapThatCannotTakeThemSaysWhy) {
  const char* obstacle = obstacle_to_registration();
  if (obstacle == nullptr) GTEST_SKIP() << "this heap can";
  const VirtualArray own({1});
  expect_not_registered(own.at(), own.size(), obstacle);
}

TEST_F(Registration, EveryGroupPutsGetsAndSignalsAcrossUnequalPieces) {
  const Registered memory(me() % 2 == 0 ? std::vector<std::size_t>{1, 2}
                                        : std::vector<std::size_t>{2, 1});
  EXPECT_NE(memory.at(), memory.own().at());
  EXPECT_EQ(rocshmem_ptr(memory.at(), next()) != nullptr, reached_directly(next()));
  auto* signal = reinterpret_cast<std::uint64_t*>(memory.at());
  copy(signal, word(0).data(), sizeof *signal);
  rocshmem_barrier_all();
  Choices choose;
  std::uint64_t turn = 0;
  for (const Group group : all_groups()) {
    const std::size_t size = choose.length(50'000) + 2;
    const std::size_t offset = (1 + ++turn % 2) * granule_bytes() - size / 2;
    const Array<> source(pattern(size, turn, me()));
    const Array<> returned(size);
    Script script(group);
    script.put_signal(memory.at(offset), source.at(), size, signal, 1, ROCSHMEM_SIGNAL_ADD, next());
    script.await(signal, turn).barrier_all().get(returned.at(), memory.at(offset), size, next());
    script.barrier_all().run();
    EXPECT_EQ(read(memory.own().at(offset), size), pattern(size, turn, previous()));
    EXPECT_EQ(difference(returned, pattern(size, turn, me())), "");
  }
}

TEST_F(Registration, TakesAtomicsFencesAndCollectives) {
  constexpr std::size_t kSize = 20'000;
  const Registered memory({1});
  const Words flag(1);
  auto* counter = reinterpret_cast<std::uint64_t*>(memory.at());
  std::uint8_t* source = memory.at(64);
  std::uint8_t* dest = source + kSize;
  copy(counter, word(0).data(), sizeof *counter);
  rocshmem_barrier_all();
  std::uint64_t turn = 0;
  for (const Group group : {kHost, kWorkGroup}) {
    const Array<> sent(pattern(kSize, ++turn, me()));
    Script script(group);
    // The flag is in the heap, and may travel in another way than the data that it follows.
    script.put_nbi(source, sent.at(), kSize, next()).fence();
    script.update(Call::kP, flag.at(), turn, next()).await(flag.at(), turn);
    script.expect(source, pattern(kSize, turn, previous()), "the data before the flag");
    script.update(Call::kAtomicAdd, counter, 1, 0).barrier_all();
    script.collective(Call::kFcollect, ROCSHMEM_TEAM_WORLD, dest, source, kSize);
    script.barrier_all().run();
    for (int pe = 0; pe < pes(); ++pe) {
      EXPECT_EQ(read(dest + pe * kSize, kSize), pattern(kSize, turn, (pe + pes() - 1) % pes()));
    }
  }
  EXPECT_EQ(rocshmem_uint64_atomic_fetch(counter, 0), turn * pes());
}

TEST_F(Registration, RangesComeAndGoWithoutMixingTheirMemory) {
  struct Live {
    Registered memory;
    std::uint64_t mark;
    Live(std::size_t granules, std::uint64_t turn) : memory({granules}), mark(turn) {}
  };
  std::list<Live> live;
  Choices choose;
  for (std::uint64_t turn = 1; turn <= 10; ++turn) {
    if (!live.empty() && choose.below(2) == 0) {
      live.erase(std::next(live.begin(), choose.between(0, int(live.size()) - 1)));
    }
    const Registered& added = live.emplace_back(1 + choose.below(2), turn).memory;
    rocshmem_putmem(added.at(added.own().size() - 8), word(turn * 100 + me()).data(), 8, next());
    rocshmem_barrier_all();
    for (const Live& each : live) {
      const VirtualArray& own = each.memory.own();
      EXPECT_EQ(read(own.at(own.size() - 8), 8), word(each.mark * 100 + previous()));
    }
  }
}

TEST_F(Registration, EndsWithItsPutsDeliveredAndTheProgramsMappingIntact) {
  const VirtualArray own({1});
  for (int turn = 0; turn < 2; ++turn) {
    void* symmetric = rocshmem_buffer_register_symmetric(own.at(), own.size());
    ASSERT_NE(symmetric, nullptr);
    const Bytes sent = pattern(5000, turn, me());
    rocshmem_putmem_nbi(symmetric, sent.data(), sent.size(), next());
    EXPECT_EQ(rocshmem_buffer_unregister_symmetric(symmetric), ROCSHMEM_SUCCESS);
    EXPECT_EQ(read(own.at(), sent.size()), pattern(sent.size(), turn, previous()));
  }
}

TEST_F(Registration, AMistakeOfOnePeFailsOnAllAndChangesNothing) {
  const std::size_t granule = granule_bytes();
  const Registered kept({1, 1});
  const Bytes bytes = pattern(256, me());
  const VirtualArray good({1, 2});
  for (std::uint8_t* place : {kept.at(), good.at()}) copy(place, bytes.data(), bytes.size());
  const VirtualArray unshared({1}, memory_on_own_gpu(hipMemHandleTypeNone));
  const VirtualArray read_only({1});
  read_only.allow(hipMemAccessFlagsProtRead);
  const Array<> plain(granule, Memory::kDevice);
  const Array<> heap(8);

  const bool errs = me() == pes() - 1;
  const auto expect_refusal = [&](void* memory, std::size_t size, const char* cause) {
    expect_not_registered(errs ? memory : good.at(), errs ? size : granule,
                          errs ? cause : "another PE");
  };
  expect_refusal(nullptr, granule, "null");
  expect_refusal(good.at(), 0, "the length is 0");
  expect_refusal(plain.at(), granule, "not memory of hipMemCreate");
  expect_refusal(good.at(), 2 * granule, "only whole allocations");
  expect_refusal(good.at(2 * granule), granule, "not the start of its allocation");
  expect_refusal(unshared.at(), granule, "hipMemHandleTypePosixFileDescriptor");
  expect_refusal(read_only.at(), granule, "hipMemSetAccess");
  expect_refusal(kept.own().at(granule), granule, "overlap registration");
  expect_refusal(kept.at(), granule, "symmetric already");
  expect_refusal(heap.at(), granule, "symmetric already");
  for (std::uint8_t* wrong : {kept.own().at(), kept.at(8), heap.at()}) {
    EXPECT_EQ(rocshmem_buffer_unregister_symmetric(errs ? wrong : kept.at()), ROCSHMEM_ERROR);
    expect_cause(errs ? "not the address that a live registration returned" : "another PE");
  }
  if (pes() > 1) {
    expect_not_registered(good.at(), errs ? granule : good.size(), "different lengths");
    const Registered other({1});
    EXPECT_EQ(rocshmem_buffer_unregister_symmetric(errs ? other.at() : kept.at()), ROCSHMEM_ERROR);
    expect_cause("different registrations");
  }

  EXPECT_EQ(hipGetLastError(), hipSuccess);
  EXPECT_EQ(read(good.at(), bytes.size()), bytes);
  Bytes theirs(bytes.size());
  rocshmem_getmem(theirs.data(), kept.at(), theirs.size(), next());
  EXPECT_EQ(theirs, pattern(bytes.size(), next()));
}

TEST(Misuse, OfARegistrationsEndOrOfOneThatHasEnded) {
  if (const char* obstacle = obstacle_to_registration()) GTEST_SKIP() << obstacle;
  const auto overrun = [] {
    rocshmem_putmem(Registered({1}).at(granule_bytes() - 4), "1234567", 8, 0);
  };
  EXPECT_EXIT(overrun(), testing::ExitedWithCode(1), "of registration [0-9]+ .*past its end");
  const auto late = [] {
    std::uint8_t* symmetric = Registered({1}).at();
    rocshmem_putmem(symmetric, "1234567", 8, 0);
  };
  EXPECT_EXIT(late(), testing::ExitedWithCode(1), "in no live registration");
}

#ifdef ANYSHMEM_TEST_MODULE
TEST(HipModuleInit, PreparesAModuleWhenItsGraphRuns) {
  hipModule_t module = nullptr;
  check(hipModuleLoad(&module, ANYSHMEM_TEST_MODULE));
  const auto owner = owning(module, hipModuleUnload);
  hipFunction_t greet = nullptr;
  check(hipModuleGetFunction(&greet, module, "greet"));
  const Array<int> slot(1);
  int* address = slot.at();
  std::array<void*, 1> arguments{&address};
  const Stream stream;
  const Graph graph(stream.get(), [&] {
    EXPECT_EQ(rocshmem_hipmodule_init(module, stream.get()), ROCSHMEM_SUCCESS);
    check(
        hipModuleLaunchKernel(greet, 1, 1, 1, 1, 1, 1, 0, stream.get(), arguments.data(), nullptr));
  });
  graph.launch();
  stream.synchronize();
  rocshmem_barrier_all();
  EXPECT_EQ(slot.read()[0], previous() + 1);
  EXPECT_EQ(rocshmem_hipmodule_init(module), ROCSHMEM_SUCCESS);
  check(hipStreamSynchronize(hipStreamPerThread));
}
#endif

}  // namespace
}  // namespace anyshmem::test
