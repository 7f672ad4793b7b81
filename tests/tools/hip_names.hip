// Uses the parts of HIP that the compatibility headers must supply, and checks their results.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}
#define EXPECT(condition) expect(condition, #condition)
#define OK(call) expect((call) == hipSuccess, #call)

struct Results {
  int sum;
  int votes;
  float halves;
  int launches;
};

template <class T, int kFirst>
__global__ void sum_lanes(Results* results) {
  extern __shared__ int values[];
  values[hipThreadIdx_x] = kFirst + hipThreadIdx_x;
  __syncthreads();
  T sum = values[blockDim.x - 1 - threadIdx.x];
  for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);
  const int votes = __popcll(__ballot(threadIdx.x % 2 == 0));
  if (__any(threadIdx.x == 3) && __all(1) && threadIdx.x == 0) {
    results->sum = sum;
    results->votes = votes;
    results->halves = __half2float(__float2half(1.5F)) + __bfloat162float(__float2bfloat16(2.F));
  }
}

__global__ void count(Results* results) { atomicAdd(&results->launches, 1); }
__global__ void nothing() {}

// AMD's own copies make no such promise for device memory.
#ifndef __HIP_PLATFORM_AMD__
__device__ char symbol[8];

__global__ void linger() {
  for (const long long start = wall_clock64(); wall_clock64() - start < 20'000'000;) continue;
}

// A call that only queued its work behind the kernel would leave the null stream busy.
#define COMPLETES(call) \
  linger<<<1, 1>>>();   \
  OK(call);             \
  expect(hipStreamQuery(nullptr) == hipSuccess, #call " returns when it is done")

void check_that_copies_complete() {
  char* device = nullptr;
  char* host = nullptr;
  OK(hipMalloc(&device, 16));
  OK(hipHostMalloc(&host, 17));
  host[16] = '\0';
  COMPLETES(hipMemset(device, '.', 16));
  COMPLETES(hipMemcpyHtoD(device, "ab", 2));
  COMPLETES(hipMemcpy(device + 2, device + 1, 1, hipMemcpyDeviceToDevice));
  COMPLETES(hipMemcpyDtoD(device + 3, device, 1));
  COMPLETES(hipMemcpy2D(device + 4, 2, device, 1, 1, 2, hipMemcpyDeviceToDevice));
  COMPLETES(hipMemset2D(device + 8, 2, 'x', 1, 2));
  COMPLETES(hipMemcpyToSymbol(HIP_SYMBOL(symbol), "c", 1));
  COMPLETES(hipMemcpyToSymbol(HIP_SYMBOL(symbol), device, 1, 1, hipMemcpyDeviceToDevice));
  COMPLETES(hipMemcpyFromSymbol(device + 12, HIP_SYMBOL(symbol), 2, 0, hipMemcpyDeviceToDevice));
#ifdef __HIP_PLATFORM_NVIDIA__
  COMPLETES(hipMemcpyPeer(device + 15, 0, device + 14, 0, 1));
#endif
  linger<<<1, 1>>>();
  OK(hipMemcpyDtoH(host, device, 16));
  EXPECT(std::strcmp(host, "abbaa.b.x.x.ca..") == 0);
  OK(hipHostFree(host));
  OK(hipFree(device));
}
#else
void check_that_copies_complete() {}
#endif

}  // namespace

int main() {
  check_that_copies_complete();

  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  const int lanes = properties.warpSize;
  Results* results = nullptr;
  OK(hipHostMalloc(&results, sizeof *results));
  *results = {};
  hipStream_t stream = nullptr;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));

  sum_lanes<int, 1><<<1, lanes, lanes * sizeof(int), stream>>>(results);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(sum_lanes<int, 1>), 1, lanes, lanes * sizeof(int), stream,
                     results);
  hipLaunchKernelGGL(nothing, 1, 1, 0, stream);
  OK(hipStreamSynchronize(stream));
  EXPECT(results->sum == lanes * (lanes + 1) / 2);
  EXPECT(results->votes == lanes / 2);
  EXPECT(results->halves == 3.5F);

  // What the occupancy calls promise must fit, under MPS too, and twice that must not.
  int each = 0;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&each, count, 64, 0));
  const int resident = each * properties.multiProcessorCount;
  std::printf("%d multiprocessors, %d work-groups\n", properties.multiProcessorCount, resident);
  void* arguments[] = {&results};
  OK(hipLaunchCooperativeKernel(count, dim3(resident), dim3(64), arguments, 0, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(results->launches == resident * 64);
  EXPECT(hipLaunchCooperativeKernel(count, dim3(2 * resident), dim3(64), arguments, 0, stream) ==
         hipErrorCooperativeLaunchTooLarge);

  OK(hipStreamDestroy(stream));
  OK(hipHostFree(results));
}
