// The kernels and values of the launches that generate_launches.py writes.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>

template <class T>
struct Pair {
  T first, second;
};

template <class T>
__device__ int digest(int kernel, long number, const int* pointer, Pair<T> pair) {
  return kernel * 10000 + int(number) * 1000 + (pointer != nullptr ? 100 : 0) +
         int(pair.first) * 10 + int(pair.second);
}

__global__ void plain(int* out, long number, const int* pointer, Pair<int> pair) {
  *out = digest(1, number, pointer, pair);
}
__global__ void defaulted(int* out, long number, const int* pointer, Pair<int> pair, int id = 2) {
  *out = digest(id, number, pointer, pair);
}
__global__ void overloaded(int* out, long number, const int* pointer, Pair<unsigned> pair) {
  *out = digest(3, number, pointer, pair);
}
__global__ void overloaded(int* out) { *out = -1; }

template <int kId>
__global__ void fixed(int* out, long number, const int* pointer, Pair<int> pair) {
  *out = digest(kId, number, pointer, pair);
}
template <class T>
__global__ void deduced(int* out, T number, const int* pointer, Pair<T> pair) {
  *out = digest(4, number, pointer, pair);
}

namespace inner {
template <int kId, class... Rest>
__global__ void packed(int* out, long number, const int* pointer, Pair<int> pair, Rest... rest) {
  *out = digest((kId + ... + rest), number, pointer, pair);
}
template <int kId, class T = char>
__global__ void resized(int* out, T number, const int* pointer, Pair<int> pair) {
  *out = digest(kId + int(sizeof(T)), number, pointer, pair);
}
}  // namespace inner

using Kernel = void (*)(int*, long, const int*, Pair<int>);
struct Holder {
  Kernel kernel = plain;
};

template <int kLeft, int kRight>
constexpr int sum() {
  return kLeft + kRight;
}
template <class T>
constexpr int kOne = 1;
constexpr int kTwo = 2;

/// Where the next launch writes. It moves on at once, so a late conversion misses.
inline int* out = nullptr;
inline int copies = 0;

struct Owner {
  Owner() = default;
  Owner(const Owner& /*other*/) { ++copies; }
  operator int*() { return out; }
};
struct SoleOwner {
  SoleOwner() = default;
  SoleOwner(const SoleOwner&) = delete;
  operator int*() const { return out; }
};
struct Trivial {
  operator int*() const { return out; }
};

struct Case {
  int expected;
  const char* source;
};

template <int kCount>
int check(void (*launch_all)(), const Case (&cases)[kCount]) {
  int* results = nullptr;
  if (hipMallocManaged(&results, kCount * sizeof(int)) != hipSuccess) return 2;
  out = results;
  launch_all();
  if (hipGetLastError() != hipSuccess || hipDeviceSynchronize() != hipSuccess) return 2;
  int wrong = 0;
  for (int i = 0; i < kCount; ++i) {
    if (results[i] == cases[i].expected) continue;
    std::printf("%d, not %d: %s\n", results[i], cases[i].expected, cases[i].source);
    ++wrong;
  }
  if (copies != 0) std::printf("an owner was copied %d times\n", copies);
  return wrong == 0 && copies == 0 ? 0 : 1;
}
