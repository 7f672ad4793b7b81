// What the hip platform does on each kind of AMD machine. Runs on 2 PEs, each with a GPU of its
// own.
#include <anyshmem/anyshmem.hpp>
#include <array>
#include <optional>
#include <thread>
#include <vector>

#include "amd.hpp"
#include "emulator/choice.hpp"
#include "support/stream.hpp"

namespace anyshmem::test {
namespace {

using namespace rocshmem;  // NOLINT(google-build-using-namespace): as programs do.

using amd::machine;
using amd::observed;

constexpr std::size_t kLarge = 100'000;

int peer() { return 1 - rocshmem_my_pe(); }

/// Lasts from init to finalize, with some symmetric memory.
class Job {
 public:
  Job() {
    rocshmem_init();
    words_ = static_cast<long*>(rocshmem_calloc(2 * kLarge, sizeof(long)));
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { rocshmem_finalize(); }

  [[nodiscard]] long* words() const { return words_; }
  [[nodiscard]] bool maps_peer() const { return rocshmem_ptr(words_, peer()) != nullptr; }

  /// Small and large transfers, from the host's memory and from the heap, and an atomic.
  void exchange() const {
    for (const std::size_t count : {std::size_t{1}, std::size_t{1000}, kLarge}) {
      const std::vector<long> sent(count, long(count) + rocshmem_my_pe());
      std::vector<long> returned(count);
      rocshmem_long_put(words_, sent.data(), count, peer());
      rocshmem_barrier_all();
      rocshmem_long_put(words_ + kLarge, words_, count, peer());
      rocshmem_barrier_all();
      rocshmem_long_get(returned.data(), words_ + kLarge, count, rocshmem_my_pe());
      EXPECT_TRUE(returned == sent) << count << " words";
    }
    EXPECT_EQ(rocshmem_long_atomic_fetch_add(words_, 1, peer()), long{kLarge} + rocshmem_my_pe());
    rocshmem_barrier_all();
  }

 private:
  long* words_ = nullptr;
};

class HipHost : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(hipGetLastError(), hipSuccess) << "the program would find an error of the library's";
    EXPECT_EQ(observed().unsafe_calls.exchange(0), 0);
    EXPECT_EQ(observed().allocations, 0);
    EXPECT_EQ(observed().handles_open, 0);
    EXPECT_EQ(observed().streams, 0);
    observed().handles_exported = 0;
    machine() = {};
  }

  static unsigned heap_flags() {
    const Job job;
    return amd::allocation_flags(job.words());
  }

  /// Expects a job to work, and init to give `reason` for its path.
  static void expect_path(bool mapped, const char* reason) {
    const Variable debug("SHMEM_DEBUG", "1");
    testing::internal::CaptureStderr();
    const Job job;
    const std::string said = testing::internal::GetCapturedStderr();
    if (rocshmem_my_pe() == 0) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, reason, said);
    }
    EXPECT_EQ(job.maps_peer(), mapped);
    job.exchange();
  }
};

TEST_F(HipHost, TheHeapIsUncached) { EXPECT_EQ(heap_flags(), hipDeviceMallocUncached); }

TEST_F(HipHost, TheHeapIsFineGrainedWhereHipHasNoUncachedMemory) {
  machine().is_old_hip = true;
  EXPECT_EQ(heap_flags(), hipDeviceMallocFinegrained);
}

TEST_F(HipHost, TheHeapIsFineGrainedOnGfx1201IfItCanBe) {
  machine().architecture = "gfx1201";
  EXPECT_EQ(heap_flags(), hipDeviceMallocFinegrained);
  machine().has_fine_grained_memory = false;
  EXPECT_EQ(heap_flags(), hipDeviceMallocUncached);
}

TEST_F(HipHost, NoHandleIsExportedWithoutANeighbour) {
  const Variable groups("ANYSHMEM_P2P", "off");
  Job().exchange();
  EXPECT_EQ(observed().handles_exported, 0);
}

/// Needs mpirun, since anyshmem-run counts as assigning each PE a GPU.
using UnderMpirun = HipHost;

TEST_F(UnderMpirun, AProgramThatHasUsedGpu0StaysThere) {
  machine().busy_gpu = 0;
  EXPECT_EQ(gpu_after_init(std::nullopt), 0);
  const Variable setting("ANYSHMEM_GPU", "1");
  EXPECT_EQ(gpu_after_init(std::nullopt), 1);
}

TEST_F(UnderMpirun, WhereHipCannotTellOnlyTheSettingOverridesGpu0) {
  machine().is_old_hip = true;
  EXPECT_EQ(gpu_after_init(0), 0);
  const Variable setting("ANYSHMEM_GPU", "1");
  EXPECT_EQ(gpu_after_init(0), 1);
}

TEST_F(HipHost, WhereHipCannotTellOurLauncherOverridesGpu0) {
  machine().is_old_hip = true;
  EXPECT_EQ(gpu_after_init(std::nullopt), rocshmem_my_pe());
}

TEST_F(HipHost, AModuleIsPreparedInStreamOrderAndNotByAGraphThatOutlivesItsJob) {
  detail::State state{};
  const Stream stream;
  std::optional<Graph> graph;
  {
    const Job job;
    graph.emplace(stream.get(), [&] {
      EXPECT_EQ(rocshmem_hipmodule_init(reinterpret_cast<hipModule_t>(&state), stream.get()), 0);
    });
    EXPECT_EQ(state.n_pes, 0);
    graph->launch();
    stream.synchronize();
    EXPECT_EQ(state.n_pes, 2);
    EXPECT_EQ(state.my_pe, rocshmem_my_pe());
  }
  graph->launch();
  stream.synchronize();
  EXPECT_EQ(state.job, nullptr);
}

TEST_F(HipHost, AModuleOfAnotherVersionIsRefusedAndLeftAlone) {
  const Job job;
  detail::State state{};
  state.version = {7, 8, 9, 10};
  ASSERT_EQ(rocshmem_hipmodule_init(reinterpret_cast<hipModule_t>(&state)), ROCSHMEM_ERROR);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "anyshmem 7.8.9 (ABI 10), but this library is ",
                      anyshmem::last_error());
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(state.job, nullptr);
}

TEST_F(HipHost, XgmiCarriesAtomics) {
  expect_path(true, "the link has native atomics");
  EXPECT_GT(observed().handles_exported, 0);
}

TEST_F(HipHost, OverPcieAtomicsGoToTheOwner) {
  machine().has_xgmi = false;
  expect_path(true, "the link has no native atomics");
}

TEST_F(HipHost, WithoutPeerAccessAllGoesToTheProxy) {
  machine().has_peer_access = false;
  expect_path(false, "no peer access");
}

TEST_F(HipHost, APeerWhoseHandleCannotBeOpenedGoesToTheProxy) {
  machine().opens_handles = rocshmem_my_pe() == 1;
  expect_path(false, "a trial mapping of the other GPU's memory failed");
}

TEST_F(HipHost, APeerThatCannotExportAHandleGoesToTheProxy) {
  machine().exports_handles = rocshmem_my_pe() == 0;
  expect_path(false, "a trial mapping of the other GPU's memory failed");
}

TEST_F(HipHost, AHeapInHostMemoryHasAtomicsIfPcieDoes) {
  const Variable heap("ANYSHMEM_HEAP", "host");
  machine().moves_registered_memory = false;
  expect_path(true, "the link has native atomics");
  machine().has_host_atomics = false;
  expect_path(true, "the link has no native atomics");
}

TEST_F(HipHost, KernelsAreNotGivenRegisteredMemoryThatHasMoved) {
  const Variable groups("ANYSHMEM_P2P", "off");
  const Variable on_error("ANYSHMEM_ON_ERROR", "return");
  const Job job;
  std::array<long, 512> buffer{};
  ASSERT_EQ(hipHostRegister(buffer.data(), sizeof buffer, hipHostRegisterDefault), hipSuccess);
  rocshmem_putmem_on_stream(job.words(), buffer.data(), sizeof buffer, peer(), nullptr);
  const char* error = anyshmem::last_error();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "use hipHostMalloc", error != nullptr ? error : "");
  EXPECT_EQ(hipHostUnregister(buffer.data()), hipSuccess);
}

TEST_F(HipHost, KernelsAreGivenMemoryOfAnotherGpuOnlyIfTheyReachIt) {
  const Variable on_error("ANYSHMEM_ON_ERROR", "return");
  const Job job;
  long* foreign = nullptr;
  ASSERT_EQ(hipSetDevice(peer()), hipSuccess);
  ASSERT_EQ(hipMalloc(&foreign, sizeof(long)), hipSuccess);
  ASSERT_EQ(hipSetDevice(rocshmem_my_pe()), hipSuccess);
  for (const bool reaches : {true, false}) {
    machine().has_peer_access = reaches;
    *foreign = reaches ? 1 : 2;
    rocshmem_putmem_on_stream(job.words(), foreign, sizeof(long), rocshmem_my_pe(), nullptr);
    ASSERT_EQ(hipStreamSynchronize(nullptr), hipSuccess);
    EXPECT_EQ(anyshmem::last_error() == nullptr, reaches);
  }
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "memory of another GPU", anyshmem::last_error());
  EXPECT_EQ(rocshmem_long_g(job.words(), rocshmem_my_pe()), 1);
  EXPECT_EQ(hipFree(foreign), hipSuccess);
}

TEST_F(HipHost, NoCopyNeedsAComputeUnit) {
  for (const char* path : {"0-1", "off"}) {
    const Variable groups("ANYSHMEM_P2P", path);
    const Job job;
    observed().copies_by_kernel = observed().copies_by_engine = 0;
    job.exchange();
    EXPECT_EQ(observed().copies_by_kernel, 0) << path;
    EXPECT_GT(observed().copies_by_engine, 0) << path;
  }
}

TEST_F(HipHost, TheLibraryLeavesTheProgramHalfOfTheHardwareQueues) {
  const Variable groups("ANYSHMEM_P2P", "off");
  const Job job;
  job.exchange();
  EXPECT_EQ(observed().streams, 2);
}

TEST_F(HipHost, NeitherTheProxyNorAHostCallSpoilsACapture) {
  const Variable groups("ANYSHMEM_P2P", "off");
  const Job job;
  job.exchange();
  EXPECT_EQ(observed().unsafe_calls, 0);
  hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
  EXPECT_EQ(hipThreadExchangeStreamCaptureMode(&mode), hipSuccess);
  EXPECT_EQ(mode, hipStreamCaptureModeGlobal) << "the calling thread has lost its own mode";
}

TEST_F(HipHost, TheSecondContextServesWhileTheProgramsIsBlocked) {
  const Variable groups("ANYSHMEM_P2P", "off");
  machine().has_cudas_obstacles = true;
  const Job job;
  amd::blocks_launches() = true;
  job.exchange();
  EXPECT_EQ(observed().launches_blocked.exchange(0), 1);
  amd::blocks_launches() = false;
}

TEST_F(HipHost, AStallSaysWhetherACallHoldsUpLaunches) {
  const Variable report("ANYSHMEM_STALL_REPORT", "0.1");
  machine().has_cudas_obstacles = true;
  for (const bool blocked : {false, true}) {
    const Job job;
    amd::blocks_launches() = blocked;
    testing::internal::CaptureStderr();
    const std::jthread sender([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(1500));
      amd::blocks_launches() = false;
      rocshmem_long_p(job.words(), 1, rocshmem_my_pe());
    });
    rocshmem_long_wait_until(job.words(), ROCSHMEM_CMP_EQ, 1);
    const std::string said = testing::internal::GetCapturedStderr();
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "still waiting", said);
    EXPECT_EQ(said.find("holds up all launches") != std::string::npos, blocked) << said;
  }
  observed().launches_blocked = 0;
}

/// Needs ANYSHMEM_CPU_VISIBLE_GPUS to show each PE only its own.
using HiddenGpus = HipHost;

TEST_F(HiddenGpus, AreReachedThroughTheProxy) { expect_path(false, "hidden from this PE"); }

}  // namespace
}  // namespace anyshmem::test
