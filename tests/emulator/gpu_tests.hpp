// Which GPUs a process sees. The emulator reads its environment once, so each test has a process of
// its own.
#pragma once

#include <map>
#include <string>
#include <thread>

#include "support.hpp"

namespace emulator_test {

class GpusDeathTest : public testing::Test {
 protected:
  GpusDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Runs `body` as the first of 3 PEs on a machine.
  static void as_pe(const char* visible, void (*body)()) {
    const std::map<const char*, const char*> variables{{"ANYSHMEM_JOB", "any"},
                                                       {"ANYSHMEM_PE", "0"},
                                                       {"ANYSHMEM_N_PES", "3"},
                                                       {"CUDA_VISIBLE_DEVICES", "none"},
                                                       {"ANYSHMEM_CPU_VISIBLE_GPUS", visible}};
    const auto program = [&] {
      for (const auto& [name, value] : variables) setenv(name, value, 1);
      body();
      std::_Exit(HasFailure() ? 1 : 0);
    };
    EXPECT_EXIT(program(), testing::ExitedWithCode(0), "");
  }

  static int answer(hipError_t (*call)(int*)) {
    int value = -1;
    VERIFY(call(&value) == hipSuccess);
    return value;
  }

  static std::string bus_id(int device) {
    char id[16] = {};
    VERIFY(hipDeviceGetPCIBusId(id, sizeof id, device) == hipSuccess);
    return id;
  }
};

TEST_F(GpusDeathTest, EachPeOfTheMachineHasOneAndEachThreadChoosesItsOwn) {
  as_pe("", [] {
    VERIFY(answer(hipGetDeviceCount) == 3);
    VERIFY(hipSetDevice(2) == hipSuccess);
    VERIFY(hipSetDevice(3) == hipErrorInvalidDevice && hipSetDevice(-1) == hipErrorInvalidDevice);
    VERIFY(answer(hipGetDevice) == 2);
    int* memory = nullptr;
    VERIFY(hipMalloc(&memory, sizeof(int)) == hipSuccess);
    std::thread([memory] {
      VERIFY(answer(hipGetDevice) == 0);
      hipPointerAttribute_t attributes{};
      VERIFY(hipPointerGetAttributes(&attributes, memory) == hipSuccess && attributes.device == 2);
    }).join();
  });
}

TEST_F(GpusDeathTest, DifferentOnesArePeers) {
  as_pe("", [] {
    int can = -1;
    VERIFY(hipDeviceCanAccessPeer(&can, 0, 2) == hipSuccess && can == 1);
    VERIFY(hipDeviceCanAccessPeer(&can, 2, 2) == hipSuccess && can == 0);
    VERIFY(hipDeviceEnablePeerAccess(0, 0) == hipErrorInvalidDevice);
    VERIFY(hipDeviceEnablePeerAccess(1, 0) == hipSuccess);
    VERIFY(hipDeviceEnablePeerAccess(1, 0) == hipErrorPeerAccessAlreadyEnabled);
    VERIFY(hipDeviceDisablePeerAccess(1) == hipSuccess);
    VERIFY(hipDeviceDisablePeerAccess(1) == hipErrorPeerAccessNotEnabled);
    const int source = 7;
    int dest = 0;
    VERIFY(hipMemcpyPeer(&dest, 3, &source, 0, sizeof(int)) == hipErrorInvalidDevice);
    VERIFY(hipMemcpyPeer(&dest, 1, &source, 0, sizeof(int)) == hipSuccess && dest == 7);
  });
}

TEST_F(GpusDeathTest, AListHidesAndReordersThem) {
  as_pe("2,0", [] {
    VERIFY(answer(hipGetDeviceCount) == 2);
    VERIFY(bus_id(0) == "0000:02:00.0" && bus_id(1) == "0000:00:00.0");
    hipDeviceProp_t properties{};
    VERIFY(hipGetDeviceProperties(&properties, 0) == hipSuccess && properties.pciBusID == 2);
    int device = -1;
    VERIFY(hipDeviceGetByPCIBusId(&device, "0000:00:00.0") == hipSuccess && device == 1);
    VERIFY(hipDeviceGetByPCIBusId(&device, "0000:01:00.0") == hipErrorInvalidValue);
  });
}

}  // namespace emulator_test
