// Streams, events, graphs and memory. A kernel that waits for a gate holds its stream still.
#pragma once

#include <unistd.h>

#include <thread>

#include "support.hpp"

namespace emulator_test {

inline __global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }

class Runtime : public testing::Test {
 protected:
  void hold(hipStream_t stream) { await<<<1, 1, 0, stream>>>(&gate_, 1); }
  void release() { atomicExch(&gate_, 1); }
  void TearDown() override {
    release();
    EXPECT_OK(hipDeviceSynchronize());
    hipGetLastError();
  }

  int gate_ = 0;
  int digits_ = 0;
};

TEST_F(Runtime, KernelsOfDifferentStreamsCanWaitForEachOther) {
  const Stream a;
  const Stream b;
  await<<<100, 2, 0, a>>>(&gate_, 1);
  store<<<1, 1, 0, a>>>(&digits_, 2);
  EXPECT_EQ(hipStreamQuery(a), hipErrorNotReady);
  EXPECT_OK(hipGetLastError());
  store<<<100, 2, 0, b>>>(&gate_, 1);
  await<<<1, 1, 0, b>>>(&digits_, 2);
  EXPECT_OK(hipStreamSynchronize(b));
  EXPECT_EQ(load(&digits_), 2);
}

TEST_F(Runtime, TheNullStreamOrdersBlockingStreamsOnly) {
  const Stream first;
  const Stream last;
  const Stream free(hipStreamNonBlocking);
  hold(first);
  append<<<1, 1, 0, first>>>(&digits_, 2);
  append<<<1, 1>>>(&digits_, 3);
  append<<<1, 1, 0, last>>>(&digits_, 4);
  append<<<1, 1, 0, free>>>(&digits_, 1);
  EXPECT_OK(hipStreamSynchronize(free));
  release();
  int result = 0;
  EXPECT_OK(hipMemcpy(&result, &digits_, sizeof(int), hipMemcpyDeviceToHost));
  EXPECT_EQ(result, 1234);
}

TEST_F(Runtime, StreamsWriteAndAwaitWords) {
  const Stream a;
  const Stream b;
  EXPECT_OK(hipStreamWaitValue32(a, &gate_, 2, hipStreamWaitValueEq, 0xf));
  append<<<1, 1, 0, a>>>(&digits_, 2);
  append<<<1, 1, 0, b>>>(&digits_, 1);
  EXPECT_OK(hipStreamSynchronize(b));
  EXPECT_OK(hipStreamWriteValue32(b, &gate_, 0x12, 0));
  EXPECT_OK(hipStreamSynchronize(a));
  EXPECT_EQ(digits_, 12);
}

TEST_F(Runtime, HostThreadsLaunchAtOnce) {
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      int count = 0;
      for (int launch = 0; launch < 50; ++launch) {
        run_body<<<3, 2, 0, hipStreamPerThread>>>([] { __syncthreads(); }, &count);
      }
      VERIFY(hipStreamSynchronize(hipStreamPerThread) == hipSuccess && count == 300);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Runtime, WorkOutlivesItsStream) {
  hipStream_t stream = nullptr;
  EXPECT_OK(hipStreamCreateWithPriority(&stream, hipStreamDefault, -1));
  hold(stream);
  EXPECT_OK(hipLaunchHostFunc(
      stream, [](void* digits) { append(static_cast<int*>(digits), 7); }, &digits_));
  EXPECT_OK(hipStreamDestroy(stream));
  EXPECT_EQ(hipStreamSynchronize(stream), hipErrorInvalidHandle);
  EXPECT_EQ(hipStreamQuery(nullptr), hipErrorNotReady);
  release();
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(digits_, 7);
}

TEST_F(Runtime, EventsOrderStreamsAndTellTime) {
  const Stream a(hipStreamNonBlocking);
  const Stream b(hipStreamNonBlocking);
  const Event start;
  const Event stop;
  float milliseconds = 0;
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, start, stop), hipErrorInvalidHandle);
  EXPECT_OK(hipEventRecord(start, a));
  EXPECT_OK(hipEventSynchronize(start));
  hold(a);
  append<<<1, 1, 0, a>>>(&digits_, 1);
  EXPECT_OK(hipEventRecord(stop, a));
  EXPECT_OK(hipStreamWaitEvent(b, stop));
  append<<<1, 1, 0, b>>>(&digits_, 2);
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, start, stop), hipErrorNotReady);
  usleep(3000);
  release();
  EXPECT_OK(hipStreamSynchronize(b));
  EXPECT_EQ(digits_, 12);
  EXPECT_OK(hipEventElapsedTime(&milliseconds, start, stop));
  EXPECT_GE(milliseconds, 3);
}

TEST_F(Runtime, AGraphReplaysItsBranchesConcurrently) {
  const Stream origin;
  const Stream side;
  const Event event;
  EXPECT_OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  EXPECT_OK(hipMemsetAsync(&gate_, 0, sizeof(int), origin));
  EXPECT_OK(hipEventRecord(event, origin));
  EXPECT_OK(hipStreamWaitEvent(side, event));
  hold(side);
  append<<<1, 1, 0, side>>>(&digits_, 2);
  append<<<1, 1, 0, origin>>>(&digits_, 1);
  store<<<1, 1, 0, origin>>>(&gate_, 1);
  EXPECT_OK(hipEventRecord(event, side));
  EXPECT_OK(hipStreamWaitEvent(origin, event));
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  EXPECT_OK(hipStreamEndCapture(origin, &graph));
  EXPECT_OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  std::size_t nodes = 0;
  EXPECT_OK(hipGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 5U);
  EXPECT_OK(hipGraphDestroy(graph));
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(digits_, 0);
  for (hipStream_t stream : {hipStream_t{origin}, hipStream_t{side}, hipStream_t{}}) {
    EXPECT_OK(hipGraphLaunch(executable, stream));
  }
  EXPECT_OK(hipGraphExecDestroy(executable));
  EXPECT_OK(hipStreamSynchronize(nullptr));
  EXPECT_EQ(digits_, 121212);
}

TEST_F(Runtime, AFaultyCaptureGivesNoGraph) {
  const Stream origin;
  const Stream side;
  const Event event;
  hipGraph_t graph = nullptr;
  EXPECT_OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  EXPECT_EQ(hipStreamSynchronize(origin), hipErrorStreamCaptureUnsupported);
  EXPECT_EQ(hipStreamEndCapture(origin, &graph), hipErrorStreamCaptureInvalidated);

  EXPECT_OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  EXPECT_OK(hipEventRecord(event, origin));
  EXPECT_OK(hipStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(&digits_, 1);
  EXPECT_EQ(hipStreamEndCapture(side, &graph), hipErrorStreamCaptureUnmatched);
  EXPECT_EQ(hipStreamEndCapture(origin, &graph), hipErrorStreamCaptureUnjoined);
  EXPECT_EQ(graph, nullptr);
  EXPECT_OK(hipStreamSynchronize(side));
}

TEST_F(Runtime, ACopyIsDoneWithPageableMemoryWhenItReturns) {
  const Stream stream;
  int* device = nullptr;
  int* pinned = nullptr;
  EXPECT_OK(hipMalloc(&device, 2 * sizeof(int)));
  EXPECT_OK(hipHostMalloc(&pinned, sizeof(int)));
  int pageable = *pinned = 1;
  hold(stream);
  EXPECT_OK(hipMemcpyAsync(device, &pageable, sizeof(int), hipMemcpyHostToDevice, stream));
  EXPECT_OK(hipMemcpyAsync(device + 1, pinned, sizeof(int), hipMemcpyHostToDevice, stream));
  pageable = *pinned = 2;
  release();
  int2 result{};
  EXPECT_OK(hipMemcpyAsync(&result, device, sizeof(result), hipMemcpyDeviceToHost, stream));
  EXPECT_TRUE(result == make_int2(1, 2));
  EXPECT_OK(hipFreeAsync(device, stream));
  EXPECT_OK(hipHostFree(pinned));
}

TEST_F(Runtime, MemoryCallsRefuseBadArguments) {
  char* device = nullptr;
  char host[32] = {};
  EXPECT_EQ(hipMalloc(&device, SIZE_MAX / 2), hipErrorOutOfMemory);
  EXPECT_OK(hipMallocManaged(&device, 16));
  hipPointerAttribute_t attributes{};
  EXPECT_OK(hipPointerGetAttributes(&attributes, device + 15));
  EXPECT_EQ(attributes.type, hipMemoryTypeManaged);
  EXPECT_EQ(hipMemcpy(device + 1, host, 16, hipMemcpyDefault), hipErrorInvalidValue);
  EXPECT_EQ(hipMemset(device, 0, 17), hipErrorInvalidValue);
  EXPECT_EQ(hipFree(device + 1), hipErrorInvalidValue);
  EXPECT_OK(hipFree(device));
  EXPECT_EQ(hipFree(device), hipErrorInvalidValue);
  EXPECT_EQ(hipSetDevice(1), hipErrorInvalidDevice);
  EXPECT_STREQ(hipGetErrorName(hipPeekAtLastError()), "hipErrorInvalidDevice");
}

TEST_F(Runtime, CopiesRowsWithAPitch) {
  char dest[] = "......";
  EXPECT_OK(hipMemcpy2D(dest, 3, "ab--cd", 4, 2, 2, hipMemcpyDefault));
  EXPECT_STREQ(dest, "ab.cd.");
  EXPECT_OK(hipMemset2D(dest, 3, 'x', 1, 2));
  EXPECT_STREQ(dest, "xb.xd.");
}

TEST_F(Runtime, ACodeObjectIsRefusedAsOneForAnotherGpu) {
  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  EXPECT_EQ(hipModuleLoadData(&module, "\177ELF"), hipErrorNoBinaryForGpu);
  EXPECT_EQ(hipGetLastError(), hipErrorNoBinaryForGpu);
  EXPECT_EQ(hipModuleGetFunction(&function, module, "kernel"), hipErrorInvalidHandle);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidHandle);
}

inline __constant__ int constants[3];
inline __device__ int* device_pointer;

TEST_F(Runtime, SymbolsAreCopiedToAndFrom) {
  const int value = 4;
  int* const address = &digits_;
  EXPECT_OK(hipMemcpyToSymbol(HIP_SYMBOL(constants), &value, sizeof(int), 2 * sizeof(int)));
  EXPECT_OK(hipMemcpyToSymbol(device_pointer, static_cast<const void*>(&address), sizeof(int*)));
  run(1, 1, [] { *device_pointer = constants[2]++; });
  EXPECT_EQ(digits_, 4);
  const void* const by_address = constants;
  EXPECT_OK(hipMemcpyFromSymbol(&digits_, by_address, sizeof(int), 2 * sizeof(int)));
  EXPECT_EQ(digits_, 5);
  EXPECT_EQ(hipMemcpyToSymbol(constants, &value, 4, sizeof(constants)), hipErrorInvalidValue);
}

}  // namespace emulator_test
