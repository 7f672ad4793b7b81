// Faults say what happened and end the process; none hangs it.
#pragma once

#include <anyshmem/detail/base/side_cpu.hpp>

#include "support.hpp"

// These tests link no runtime, which is where this lives.
// NOLINTNEXTLINE(misc-definitions-in-headers)
anyshmem::detail::State anyshmem::detail::host_state;

namespace emulator_test {

class FailureDeathTest : public testing::Test {
 protected:
  FailureDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void expect_exit(void (*program)(), int status, const char* message) {
    EXPECT_EXIT(program(), testing::ExitedWithCode(status), message);
  }
};

TEST_F(FailureDeathTest, AStaticDestructorStillHasItsThreadsStream) {
  struct Late {
    ~Late() { std::_Exit(hipStreamSynchronize(hipStreamPerThread) == hipSuccess ? 7 : 8); }
  };
  const auto program = [] {
    static const Late late;
    if (hipStreamSynchronize(hipStreamPerThread) != hipSuccess) std::_Exit(9);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  };
  expect_exit(program, 7, "");
}

TEST_F(FailureDeathTest, ADeadlockedWorkGroupReportsItself) {
  expect_exit([] { run(1, 8, [] { threadIdx.x < 3 ? __syncwarp() : __syncthreads(); }); }, 1,
              "^anyshmem: PE 0: work-group 0 is deadlocked: thread 0 .* 0xff.* 5 of 8 threads");
}

TEST_F(FailureDeathTest, AReportNamesThePeOfTheJobNotOfTheLauncher) {
  expect_exit(
      [] {
        static anyshmem::detail::Job job;
        anyshmem::detail::host_state.job = &job;
        anyshmem::detail::host_state.my_pe = 5;
        run(1, 1, [] { __trap(); });
      },
      1, "^anyshmem: PE 5: thread 0 of work-group 0 called __trap");
}

TEST_F(FailureDeathTest, AStreamThatWaitsForItselfIsReported) {
  expect_exit(
      [] {
        const Stream stream;
        hipLaunchHostFunc(
            stream, [](void*) { hipDeviceSynchronize(); }, nullptr);
        hipMemset(std::make_unique<int>().get(), 0, sizeof(int));
      },
      1, "a stream waits for itself");
  expect_exit(
      [] {
        static int gate = 0;
        int* memory = nullptr;
        hipMalloc(&memory, sizeof(int));
        await<<<1, 1>>>(&gate, 1);
        run_body<<<1, 1>>>([owner = std::shared_ptr<int>(memory, hipFree)] {}, memory);
        atomicExch(&gate, 1);
        hipDeviceSynchronize();
      },
      1, "a stream waits for itself");
}

TEST_F(FailureDeathTest, AGuessAtWhereLanesRejoinDrawsAWarning) {
  expect_exit(
      [] {
        run(1, 2, [] {
          if (threadIdx.x == 0) __ballot(1);
          __ballot(1);
        });
        std::exit(0);
      },
      0, "warning: .* without a mask on lines");
}

TEST_F(FailureDeathTest, ARefusedLaunchSaysWhereAndWhyOnce) {
  expect_exit(
      [] {
        for (int i = 0; i < 3; ++i) store<<<1, dim3(33, 32)>>>(nullptr, 1);
        hipStream_t stream = nullptr;
        hipStreamCreate(&stream);
        hipStreamDestroy(stream);
        store<<<1, 1, 0, stream>>>(nullptr, 1);
        hipLaunchKernel(store, 1, 1, nullptr);
        std::exit(0);
      },
      0,
      "^anyshmem: PE 0: a launch at [^\n]*failure_tests.hpp:[0-9]+ was refused with "
      "hipErrorInvalidConfiguration: its work-group of 33 x 32 x 1 is larger than 1024 in all\n"
      "[^\n]*hipErrorInvalidHandle: its stream[^\n]*\n"
      "[^\n]*its list of arguments is null\n$");
}

TEST_F(FailureDeathTest, AFaultBeforeInitNamesThePeAsItsLauncherDoes) {
  const std::pair<const char*, const char*> variables[] = {{"TORCHELASTIC_RUN_ID", "any"},
                                                           {"RANK", "2"},
                                                           {"LOCAL_RANK", "2"},
                                                           {"WORLD_SIZE", "3"},
                                                           {"LOCAL_WORLD_SIZE", "3"}};
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  expect_exit([] { run(1, 1, [] { __trap(); }); }, 1, "anyshmem: PE 2: .* called __trap");
  for (const auto& [name, value] : variables) unsetenv(name);
}

TEST_F(FailureDeathTest, AMaskMustHoldTheCaller) {
  expect_exit([] { run(1, 2, [] { __syncwarp(1U); }); }, 1, "thread 1 of work-group 0 .* mask");
}

inline __global__ void sync_unless_first() {
  if (blockIdx.x != 0) cg::this_grid().sync();
}

TEST_F(FailureDeathTest, AGridSyncThatCannotEndIsReported) {
  expect_exit([] { run(2, 2, sync_unless_first); }, 1, "needs hipLaunchCooperativeKernel");
  expect_exit(
      [] {
        hipLaunchCooperativeKernel(sync_unless_first, 2, 2, nullptr);
        hipDeviceSynchronize();
      },
      1, "another work-group has ended");
}

inline __device__ __noinline__ int recurse(int depth) {
  volatile char frame[1024] = {};
  return depth == 0 ? 0 : recurse(depth - 1) + frame[depth % 1024];
}

TEST_F(FailureDeathTest, AStackOverflowNamesItsCure) {
  EXPECT_DEATH(run(1, 2, [] { VERIFY(recurse(1000) == 0); }), "raise ANYSHMEM_CPU_STACK");
  expect_exit(
      [] {
        setenv("ANYSHMEM_CPU_STACK", "4M", 1);
        run(1, 2, [] { VERIFY(recurse(1000) == 0); });
        std::exit(HasFailure() ? 1 : 0);
      },
      0, "");
}

TEST_F(FailureDeathTest, ABadSettingIsRefusedByName) {
  expect_exit(
      [] {
        setenv("ANYSHMEM_CPU_RESIDENT_GROUPS", "many", 1);
        hipSetDevice(0);
      },
      1, "ANYSHMEM_CPU_RESIDENT_GROUPS");
}

TEST_F(FailureDeathTest, ExitDoesNotWaitForKernels) {
  expect_exit(
      [] {
        static int never = 0;
        await<<<4, 4>>>(&never, 1);
        std::exit(3);
      },
      3, "");
}

TEST_F(FailureDeathTest, AKernelMayCallExit) {
  expect_exit([] { run(1, 4, [] { __syncthreads(), std::exit(4); }); }, 4, "");
}

}  // namespace emulator_test
