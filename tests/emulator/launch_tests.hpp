// Every way to launch a kernel, and to get at dynamic shared memory.
#pragma once

#include "support.hpp"

namespace emulator_test {

template <class T, int kFactor = 1>
__global__ void __launch_bounds__(64) add(T* dest, T value) {
  *dest += value * kFactor;
}
inline __global__ void overloaded(int* dest) { *dest += 1; }
inline __global__ void overloaded(int* dest, double /*tag*/) { *dest += 10; }
inline __global__ void with_default(int* dest, int value = 100) { *dest += value; }
inline __global__ void with_pointer(int* dest, const int* null, int2 pair) {
  *dest += null == nullptr ? pair.x * pair.y : 0;
}
template <int kBase, class... Terms>
__global__ void variadic(int* dest, Terms... terms) {
  *dest += (kBase + ... + terms);
}

#define LAUNCH_ONE(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

TEST(Launch, ResolvesKernelsAsAPlainCallWould) {
  int total = 0;
  const auto added = [&] {
    VERIFY(hipDeviceSynchronize() == hipSuccess);
    return std::exchange(total, 0);
  };
  add<<<1, 1>>>(&total, 2);
  emulator_test::add<int, 3><<<dim3(1), dim3(1, 1), 0, nullptr>>>(&total, 10);
  EXPECT_EQ(added(), 32);
  overloaded<<<1, 1>>>(&total);
  overloaded<<<1, 1>>>(&total, 0.0);
  LAUNCH_ONE(with_default, &total);
  EXPECT_EQ(added(), 111);
  with_pointer<<<1, 1>>>(&total, NULL, {3, 4});  // NOLINT(modernize-use-nullptr)
  variadic<100><<<1, 1>>>(&total, 1, 2);
  EXPECT_EQ(added(), 115);
  hipLaunchKernelGGL(add, 1, 1, 0, nullptr, &total, 1);
  hipLaunchKernelGGL((add<int, 10>), 1, 1, 0, nullptr, &total, 1);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(add<int, 100>), 1, 1, 0, hipStreamPerThread, &total, 1);
  EXPECT_EQ(added(), 111);
}

TEST(Launch, EvaluatesTheKernelAndItsArgumentsOnceAndAtOnce) {
  struct Buffer {
    std::unique_ptr<int> value = std::make_unique<int>(0);
    operator int*() const { return value.get(); }
  } buffer;
  std::vector<void (*)(int*, int)> kernels{add<int, 2>, store};
  int gate = 0;
  std::size_t next = 0;
  int value = 5;
  await<<<1, 1>>>(&gate, 1);
  kernels[next++]<<<1, 1>>>(buffer, 0L);
  kernels[next++]<<<1, 1>>>(buffer, value++);
  kernels.clear();
  atomicExch(&gate, 1);
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(*buffer.value, 5);
  EXPECT_EQ(next, 2U);
}

template <class T>
struct View {
  T* data;
};

/// Counts its ends, as one that frees its memory would show them.
struct Buffer : View<int> {
  ~Buffer() { ++ends; }
  static inline int ends = 0;
};

struct Span {
  Span(std::vector<int>& values) : data(values.data()) {}
  int* data;
};

template <class T>
__global__ void set_view(View<T> view, long value) {
  *view.data = static_cast<T>(value);
}
template <class T>
__global__ void set_span(Span span, T value) {
  *span.data = value;
}
template <class T>
__global__ void set_from(View<int> view, T value) {
  *view.data = value;
}

TEST(Launch, ADeducedKernelGetsItsParametersNotTheirOwners) {
  std::vector<int> values(3);
  const Buffer buffer{{&values[1]}};
  struct {
    int small : 4;
  } bits{3};
  set_span<<<1, 1>>>(values, 1);
  set_view<<<1, 1>>>(buffer, 2);
  set_from<<<1, 1>>>(View<int>{&values[2]}, bits.small);
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(values, (std::vector{1, 2, 3}));
  EXPECT_EQ(Buffer::ends, 0);
}

template <class Kernel>
hipError_t launch_generically(Kernel any, void** arguments) {
  return hipLaunchKernel(reinterpret_cast<const void*>(any), 1, 1, arguments);
}

TEST(Launch, TakesArgumentsAsAnArray) {
  double total = 0;
  double* dest = &total;
  double value = 1;
  void* arguments[] = {static_cast<void*>(&dest), &value};
  const void* stored = (const void*)add<double, 10>;  // NOLINT(google-readability-casting)
  EXPECT_OK(hipLaunchKernel(add<double, 1>, 1, 1, arguments));
  EXPECT_OK(hipLaunchKernel(stored, 1, 1, arguments));
  EXPECT_OK(launch_generically(add<double, 100>, arguments));
  value = 0;
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(total, 111);
  EXPECT_EQ(hipLaunchKernel(stored, 1, 1, nullptr), hipErrorInvalidValue);
  EXPECT_EQ(hipLaunchKernel(&total, 1, 1, arguments), hipErrorInvalidDeviceFunction);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidDeviceFunction);
}

extern __shared__ char outer_bytes[];
extern __shared__ char outer_bytes[];  // NOLINT(readability-redundant-declaration)

template <class T>
__global__ void reverse(T* values) {
  extern __shared__ __align__(16) T staged[];
  extern __shared__ volatile int rows[][4];
  HIP_DYNAMIC_SHARED(char, by_macro)
  VERIFY(static_cast<void*>(staged) == outer_bytes && by_macro == outer_bytes);
  VERIFY(static_cast<volatile void*>(rows[1]) == outer_bytes + 16);
  T* const mine = values + blockIdx.x * blockDim.x;
  staged[threadIdx.x] = mine[threadIdx.x];
  __syncthreads();
  mine[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

TEST(Launch, ExternSharedArraysAllStartAtTheDynamicBlock) {
  std::vector<double> values{1, 2, 3, 4, 5, 6};
  reverse<<<2, 3, 3 * sizeof(double)>>>(values.data());
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(values, (std::vector<double>{3, 2, 1, 6, 5, 4}));
}

TEST(Launch, RefusesAnImpossibleShape) {
  int value = 0;
  const auto attempt = [&](dim3 grid, dim3 block, std::size_t shared_bytes) {
    store<<<grid, block, shared_bytes>>>(&value, 1);
    return hipGetLastError();
  };
  EXPECT_EQ(attempt(0, 1, 0), hipErrorInvalidConfiguration);
  EXPECT_EQ(attempt(1, dim3(33, 32), 0), hipErrorInvalidConfiguration);
  EXPECT_EQ(attempt(dim3(1, 65536), 1, 0), hipErrorInvalidConfiguration);
  EXPECT_EQ(attempt(1, 1, 1 << 20), hipErrorInvalidValue);
  EXPECT_OK(hipGetLastError());
  EXPECT_OK(hipDeviceSynchronize());
  EXPECT_EQ(value, 0);
}

inline __global__ void rotate(unsigned* values, int steps) {
  const cg::grid_group grid = cg::this_grid();
  VERIFY(grid.is_valid());
  for (int step = 0; step < steps; ++step) {
    const unsigned next = values[(grid.thread_rank() + 1) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = next;
    cg::sync(grid);
  }
}

TEST(Launch, ACooperativeGridIsAsLargeAsOccupancySays) {
  int per_multiprocessor = 0;
  int multiprocessors = 0;
  EXPECT_OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, rotate, 4, 0));
  EXPECT_OK(hipDeviceGetAttribute(&multiprocessors, hipDeviceAttributeMultiprocessorCount, 0));
  const unsigned groups = per_multiprocessor * multiprocessors;
  std::vector<unsigned> values(groups * 4);
  for (unsigned i = 0; i < values.size(); ++i) values[i] = i;
  unsigned* data = values.data();
  int steps = 5;
  void* arguments[] = {static_cast<void*>(&data), &steps};
  EXPECT_EQ(hipLaunchCooperativeKernel(rotate, groups + 1, 4, arguments),
            hipErrorCooperativeLaunchTooLarge);
  EXPECT_EQ(hipGetLastError(), hipErrorCooperativeLaunchTooLarge);
  EXPECT_OK(hipLaunchCooperativeKernel(rotate, groups, 4, arguments));
  EXPECT_OK(hipDeviceSynchronize());
  for (unsigned i = 0; i < values.size(); ++i) VERIFY(values[i] == (i + 5) % values.size());
}

}  // namespace emulator_test
