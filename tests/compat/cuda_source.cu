// CUDA source that gives the same results on every device. On cuda it meets NVIDIA's own headers,
// so what it expects there is what CUDA does.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>

#define EXPECT(condition)                                               \
  do {                                                                  \
    if (condition) break;                                               \
    std::printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
    exit(1);                                                            \
  } while (false)
#define OK(call) EXPECT((call) == 0)

namespace {

static_assert(CUDA_VERSION >= 12000 && CUDART_VERSION >= 12000);

constexpr int kThreads = 128;
__device__ int offset;

__global__ void __launch_bounds__(kThreads) count_up(int* __restrict__ words) {
  words[threadIdx.x] += offset + static_cast<int>(threadIdx.x);
}

void memory_streams_and_graphs() {
  int* device = nullptr;
  int* host = nullptr;
  const int seven = 7;
  cudaStream_t stream = nullptr;
  cudaEvent_t done = nullptr;
  OK(cudaMalloc(&device, kThreads * sizeof(int)));
  OK(cudaMallocHost(&host, kThreads * sizeof(int)));
  OK(cudaMemset(device, 0, kThreads * sizeof(int)));
  OK(cudaMemcpyToSymbol(offset, &seven, sizeof seven));
  OK(cudaDeviceSynchronize());
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t forms[2] = {};
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  count_up<<<1, kThreads, 0, stream>>>(device);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&forms[0], graph, 0));
  OK(cudaGraphInstantiate(&forms[1], graph, nullptr, nullptr, 0));
  for (cudaGraphExec_t form : forms) OK(cudaGraphLaunch(form, stream));
  OK(cudaMemcpyAsync(host, device, kThreads * sizeof(int), cudaMemcpyDeviceToHost, stream));
  OK(cudaEventRecord(done, stream));
  OK(cudaEventSynchronize(done));
  for (int i = 0; i < kThreads; ++i) EXPECT(host[i] == 2 * (7 + i));

  for (cudaGraphExec_t form : forms) OK(cudaGraphExecDestroy(form));
  OK(cudaGraphDestroy(graph));
  OK(cudaEventDestroy(done));
  OK(cudaStreamDestroy(stream));
  OK(cudaFreeHost(host));
  OK(cudaFree(device));
}

/// Each word of `right` counts the threads for which one claim holds.
__global__ void use_waves(int* right, int* arrived) {
  const int lane = static_cast<int>(threadIdx.x % warpSize);
  int sum = 1;
  for (int bits = warpSize / 2; bits > 0; bits /= 2) sum += __shfl_xor_sync(0xffffffff, sum, bits);
  __nanosleep(100);
  __syncwarp(0xffffffff);
  atomicAdd(arrived, 1);
  cooperative_groups::this_grid().sync();
  const bool claims[] = {sum == warpSize,
                         __shfl_sync(0xffffffff, lane, 3) == 3,
                         __shfl_down_sync(0xffffffff, lane, 1) == min(lane + 1, warpSize - 1),
                         __ballot_sync(0xffffffff, lane == 2) == 4,
                         __any_sync(0xffffffff, lane == warpSize - 1) != 0,
                         __all_sync(0xffffffff, lane != 0) == 0,
                         atomicAdd(arrived, 0) == 2 * kThreads};
  for (const bool claim : claims) atomicAdd(right++, claim ? 1 : 0);
}

void waves_and_grids() {
  constexpr int kClaims = 7;
  int* right = nullptr;
  OK(cudaHostAlloc(&right, (kClaims + 1) * sizeof(int), cudaHostAllocMapped));
  std::memset(right, 0, (kClaims + 1) * sizeof(int));
  int* arrived = right + kClaims;
  void* arguments[] = {static_cast<void*>(&right), static_cast<void*>(&arrived)};
  OK(cudaLaunchCooperativeKernel((const void*)use_waves, 2, kThreads, arguments, 0, nullptr));
  OK(cudaDeviceSynchronize());
  for (int claim = 0; claim < kClaims; ++claim) EXPECT(right[claim] == 2 * kThreads);
  OK(cudaFreeHost(right));
}

struct Conversion {
  unsigned long long from;
  float half;
  float bfloat;
  float negated_bfloat;
};

__global__ void convert(Conversion* cases, int count) {
  for (Conversion* each = cases; each != cases + count; ++each) {
    const __nv_bfloat16 bfloat = __ull2bfloat16_rn(each->from);
    each->half = __half2float(__ull2half_rn(each->from));
    each->bfloat = __bfloat162float(bfloat);
    each->negated_bfloat = __bfloat162float(__ll2bfloat16_rn(-static_cast<long long>(each->from)));
  }
}

/// The nearest number of so many significant bits, with ties to even.
float rounded(unsigned long long value, int bits) {
  const int dropped = 64 - __builtin_clzll(value | 1) - bits;
  if (dropped <= 0) return static_cast<float>(value);
  const unsigned long long rest = value & ((1ULL << dropped) - 1);
  const unsigned long long kept = value >> dropped;
  const bool up = rest + (kept & 1) > 1ULL << (dropped - 1);
  return std::ldexp(static_cast<float>(kept + (up ? 1 : 0)), dropped);
}

void integers_round_once() {
  constexpr int kCases = 3000;
  Conversion* cases = nullptr;
  OK(cudaMallocManaged(&cases, kCases * sizeof(Conversion)));
  std::mt19937_64 random(1);
  // Half of these are ties, or miss one by a bit that a float or a double would lose.
  for (int i = 0; i < kCases; ++i) {
    cases[i].from = ((256 + random() % 256) << random() % 54) + i % 3 - 1;
  }
  convert<<<1, 1>>>(cases, kCases);
  OK(cudaDeviceSynchronize());
  for (const Conversion* each = cases; each != cases + kCases; ++each) {
    EXPECT(each->half == (each->from < 65520 ? rounded(each->from, 11) : INFINITY));
    EXPECT(each->bfloat == rounded(each->from, 8));
    EXPECT(each->negated_bfloat == -each->bfloat);
  }
  OK(cudaFree(cases));
}

void eight_bits() {
#ifndef __HIP__  // The headers of CI's toolchain have no OCP formats.
  EXPECT(__nv_cvt_float_to_fp8(1000, __NV_SATFINITE, __NV_E4M3) == 0x7e);
  EXPECT(static_cast<float>(__nv_fp8_e4m3(17.0F)) == 16);
  EXPECT(static_cast<float>(__nv_fp8_e5m2(11.5F)) == 12);
#endif
}

void the_driver() {
  int version = 0;
  OK(cudaDriverGetVersion(&version));
  EXPECT(version >= 12000 && version < 100000);
  OK(cuInit(0));
  CUdevice device = 0;
  EXPECT(cuDeviceGet(&device, 1000) == CUDA_ERROR_INVALID_DEVICE);
  OK(cuDeviceGet(&device, 0));
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  std::size_t bytes = 0;
  OK(cuDeviceTotalMem(&bytes, device));
  EXPECT(bytes == properties.totalGlobalMem);
  int lanes = 0;
  OK(cuDeviceGetAttribute(&lanes, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device));
  EXPECT(lanes == properties.warpSize);
  const char* text = nullptr;
  OK(cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &text));
  EXPECT(std::strcmp(text, "invalid argument") == 0);
}

void virtual_memory() {
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  std::size_t bytes = 0;
  OK(cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CUmemGenericAllocationHandle handle = {};
  CUdeviceptr base = 0;
  OK(cuMemCreate(&handle, bytes, &properties, 0));
  OK(cuMemAddressReserve(&base, 2 * bytes, 0, 0, 0));
  for (const CUdeviceptr view : {base, base + bytes}) OK(cuMemMap(view, bytes, 0, handle, 0));
  const CUmemAccessDesc grant = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  OK(cuMemSetAccess(base, 2 * bytes, &grant, 1));

  int seen = 0;
  OK(cudaMemset(reinterpret_cast<void*>(base), 1, sizeof seen));
  OK(cudaMemcpy(&seen, reinterpret_cast<void*>(base + bytes), sizeof seen, cudaMemcpyDefault));
  EXPECT(seen == 0x01010101);
  for (const CUdeviceptr view : {base, base + bytes}) OK(cuMemUnmap(view, bytes));
  OK(cuMemAddressFree(base, 2 * bytes));
  OK(cuMemRelease(handle));
}

}  // namespace

int main() {
  OK(cudaSetDevice(0));
  OK(cudaProfilerStart());
  nvtxRangePush("all");
  memory_streams_and_graphs();
  waves_and_grids();
  integers_round_once();
  eight_bits();
  the_driver();
  virtual_memory();
  nvtxRangePop();
  OK(cudaProfilerStop());
}
