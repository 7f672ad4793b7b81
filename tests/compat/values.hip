// AMD's builtins, and the parts of HIP that CUDA lacks, give the same results on each device. With
// the argument `abort`, a kernel aborts.
#include <hip/hip_cooperative_groups.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "expect.hpp"

// CUDA programs bring their own operators and atomics, which must stay the ones that are called.
__host__ __device__ float2 operator+(float2 complex, double real) {
  return {complex.x + static_cast<float>(real), complex.y};
}
__device__ long long atomicSub(long long* /*address*/, long long /*value*/) { return 42; }

namespace {

constexpr int kGroups = 4;
constexpr int kThreads = 64;
constexpr int kAll = kGroups * kThreads;

/// Each update returns the old value and leaves the model's, and its neighbours keep theirs.
template <class T, int kOrder, int kScope>
__global__ void update_alone(T* words) {
  T* const at = words + 1;
  T model = 0;
  std::uint32_t random = 1;
#define UPDATE(name, result)                                                   \
  {                                                                            \
    random = random * 1664525 + 1013904223;                                    \
    const auto value = static_cast<T>(static_cast<int>(random >> 16) - 32768); \
    EXPECT(__hip_atomic_##name(at, value, kOrder, kScope) == model);           \
    model = static_cast<T>(result);                                            \
  }
  for (int round = 0; round < 200; ++round) {
    UPDATE(exchange, value)
    UPDATE(fetch_add, model + value)
    UPDATE(fetch_min, value < model ? value : model)
    UPDATE(fetch_sub, model - value)
    UPDATE(fetch_max, value > model ? value : model)
    if constexpr (std::is_integral_v<T>) {
      UPDATE(fetch_and, model & value)
      UPDATE(fetch_or, model | value)
      UPDATE(fetch_xor, model ^ value)
    }
    auto seen = static_cast<T>(model + 1);
    EXPECT(!__hip_atomic_compare_exchange_strong(at, &seen, 7, kOrder, __ATOMIC_RELAXED, kScope));
    EXPECT(seen == model);
    EXPECT(__hip_atomic_compare_exchange_strong(at, &seen, 7, kOrder, __ATOMIC_RELAXED, kScope));
    EXPECT(__hip_atomic_load(at, __ATOMIC_ACQUIRE, kScope) == 7);
    __hip_atomic_store(at, model, __ATOMIC_RELEASE, kScope);
  }
#undef UPDATE
  EXPECT(words[0] == 0 && words[2] == 0 && words[3] == 0);
}

template <class T>
__global__ void update_together(T* words) {
  const auto rank = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  atomicAdd(&words[0], rank % 4 == 0 ? 1 : 0);
  atomicSub_system(&words[1], rank % 4 == 1 ? 1 : 0);
  atomicMax(&words[2], static_cast<T>(rank % 100));
  if (atomicCAS(&words[3], 0, 1) == 0) atomicAdd(&words[0], 1);
}

template <class T, int kOrder, int kScope>
void check_atomics() {
  const auto words = managed<T>(8);
  update_alone<T, kOrder, kScope><<<1, 1>>>(&words[4]);
  update_together<<<kGroups, kThreads>>>(&words[0]);
  finish_kernels();
  constexpr int kQuarter = kAll / 4;
  EXPECT(words[0] == kQuarter + 1 && words[1] == static_cast<T>(-kQuarter));
  EXPECT(words[2] == 99 && words[3] == 1);
}

struct Relay {
  int turn;
  long plain[kThreads];
};

/// The work-groups take turns to add to plain memory, which only the orders keep whole. Every other
/// one uses fences around relaxed accesses.
__global__ void relay(Relay* shared, int rounds) {
  const bool fences = blockIdx.x % 2 == 1;
  for (auto turn = static_cast<int>(blockIdx.x); turn < rounds * kGroups; turn += kGroups) {
    if (threadIdx.x == 0 && fences) {
      while (__hip_atomic_load(&shared->turn, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) != turn) {
        __builtin_amdgcn_s_sleep(1);
      }
      __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    } else if (threadIdx.x == 0) {
      while (__hip_atomic_load(&shared->turn, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) != turn) {
      }
    }
    __builtin_amdgcn_s_barrier();
    EXPECT(shared->plain[threadIdx.x]++ == turn);
    __builtin_amdgcn_s_barrier();
    if (threadIdx.x == 0 && fences) {
      __builtin_amdgcn_s_waitcnt(0);
      __hip_atomic_store(&shared->turn, turn + 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    } else if (threadIdx.x == 0) {
      __hip_atomic_fetch_add(&shared->turn, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    }
  }
  cooperative_groups::this_grid().sync();
  EXPECT(shared->turn == rounds * kGroups);
}

void check_orders_and_configured_launches() {
  hipLaunchAttribute attributes[2] = {};
  attributes[0].id = hipLaunchAttributePriority;
  attributes[1].id = hipLaunchAttributeCooperative;
  attributes[1].val.cooperative = 1;
  hipLaunchConfig_t config = {kGroups, kThreads, 0, nullptr, attributes, 2};
  const auto shared = managed<Relay>();
  OK(hipLaunchKernelEx(&config, relay, shared.get(), short{10}));
  finish_kernels();
  EXPECT(shared[0].plain[kThreads - 1] == 10 * kGroups);

  attributes[0].id = static_cast<hipLaunchAttributeID>(1);
  EXPECT(hipLaunchKernelEx(&config, relay, shared.get(), 1) == hipErrorInvalidValue);
  EXPECT(hipGetLastError() == hipErrorInvalidValue);

  config.numAttrs = 0;
  const auto words = managed<int>(4);
  int* argument = words.get();
  void* arguments[] = {static_cast<void*>(&argument)};
  OK(hipLaunchKernelExC(&config, update_together<int>, arguments));
  finish_kernels();
  EXPECT(words[2] == 99);
}

__global__ void within_a_wave() {
  __shared__ unsigned slots[kThreads];
  const unsigned first = threadIdx.x - __lane_id();
  if (__lane_id() == 1) __builtin_amdgcn_s_sleep(100);
  slots[threadIdx.x] = threadIdx.x + 1;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  EXPECT(slots[first + 1] == first + 2);
  EXPECT(__builtin_nontemporal_load(&slots[first]) == first + 1);
  __syncwarp();
  const unsigned leader = __builtin_amdgcn_readfirstlane(threadIdx.x);
  const unsigned long long equal = __match_any(threadIdx.x / 2);
  EXPECT(leader == first && equal == 3ULL << (__lane_id() & ~1U));
}

template <class T>
__global__ void stream_along(T* words) {
  words[0] = 5;
  __builtin_nontemporal_store(__builtin_nontemporal_load(&words[0]) + 1, &words[1]);
  EXPECT(words[1] == 6 && words[2] == 0);
}

template <class T>
void check_nontemporal() {
  const auto words = managed<T>(3);
  stream_along<<<1, 1>>>(words.get());
  finish_kernels();
}

__host__ __device__ void check_arithmetic() {
  int4 a = {1, 2, 3, 4};
  a *= 10 - a;
  EXPECT(a == make_int4(9, 16, 21, 24) && a != make_int4(9, 16, 21, 25));
  EXPECT(-a / 2 + a == make_int4(5, 8, 11, 12));
  EXPECT(make_float2(1, 1) + 2. == make_float2(3, 1));
  EXPECT(min(-1, 1LL << 40) == -1 && max(2, 2.5F) == 2.5F);
}

__global__ void arithmetic(long long* word) {
  check_arithmetic();
  EXPECT(atomicSub(word, 1) == 42);
}

void check_stream_values() {
  hipStream_t waiting = nullptr;
  OK(hipStreamCreateWithFlags(&waiting, hipStreamNonBlocking));
  std::uint64_t* words = nullptr;
  OK(hipHostAlloc(&words, 2 * sizeof *words));
  words[0] = 0x0f;
  words[1] = 0;
  OK(hipStreamWaitValue64(waiting, &words[0], 0xff, hipStreamWaitValueAnd, 0xf0));
  OK(hipStreamWriteValue32(waiting, &words[1], 7, 0));
  OK(hipStreamWaitValue32(waiting, &words[1], 7, hipStreamWaitValueEq));
  OK(hipStreamWaitValue32(waiting, &words[1], 6, hipStreamWaitValueGte));
  OK(hipStreamWaitValue32(waiting, &words[1], 0, hipStreamWaitValueNor, 0x0f));
  OK(hipStreamWriteValue64(waiting, &words[0], 1ULL << 40, 0));
  for (int i = 0; i < 1000; ++i) EXPECT(hipStreamQuery(waiting) == hipErrorNotReady);
  __atomic_store_n(&words[0], 0x10, __ATOMIC_RELEASE);
  OK(hipStreamSynchronize(waiting));
  EXPECT(words[0] == 1ULL << 40 && words[1] == 7);
  OK(hipHostFree(words));
  OK(hipStreamDestroy(waiting));
}

void check_that_each_free_takes_any_memory() {
  for (const auto release : {hipFree, hipHostFree, hipFreeHost}) {
    int* memory = nullptr;
    OK(hipHostMalloc(&memory, sizeof(int)));
    OK(release(memory));
    OK(hipMalloc(&memory, sizeof(int)));
    OK(release(memory));
    OK(hipMallocManaged(&memory, sizeof(int)));
    OK(release(memory));
    OK(release(nullptr));
  }
  OK(hipGetLastError());
}

void check_queries() {
  int value = 0;
  int* flush_register = &value;
  OK(hipDeviceGetAttribute(reinterpret_cast<int*>(&flush_register),
                           hipDeviceAttributeHdpMemFlushCntl, 0));
  EXPECT(flush_register == nullptr);
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeFineGrainSupport, 0));
  EXPECT(value == 1);

  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  EXPECT(properties.maxSharedMemoryPerMultiProcessor >= properties.sharedMemPerBlock);
  char name[5];
  OK(hipDeviceGetName(name, sizeof name, 0));
  EXPECT(std::strlen(name) == 4 && std::strncmp(name, properties.name, 4) == 0);

  const auto memory = managed<int>();
  OK(hipMemPrefetchAsync(memory.get(), sizeof(int), 0));
  OK(hipMemPrefetchAsync(memory.get(), sizeof(int), hipCpuDeviceId));
  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, memory.get()));
  EXPECT(attributes.isManaged == 1);
}

__global__ void give_up() { abort(); }

}  // namespace

int main(int count, char** /*arguments*/) {
  if (count > 1) {
    // The cpu device ends the process, and a GPU reports an error.
    give_up<<<1, 1>>>();
    if (hipDeviceSynchronize() == hipErrorLaunchFailure) abort();
    return 0;
  }
  check_atomics<signed char, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WAVEFRONT>();
  check_atomics<unsigned short, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM>();
  check_atomics<int, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP>();
  check_atomics<long, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT>();
  check_atomics<std::size_t, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_SYSTEM>();
  check_atomics<float, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_SINGLETHREAD>();
  check_atomics<double, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT>();
  check_orders_and_configured_launches();
  within_a_wave<<<2, kThreads>>>();
  check_nontemporal<char>();
  check_nontemporal<double>();
  check_arithmetic();
  arithmetic<<<1, 1>>>(nullptr);
  finish_kernels();
  check_stream_values();
  check_that_each_free_takes_any_memory();
  check_queries();
}
