// What the tests of NVSHMEM's interface share. They are CUDA source, as its programs are, and do
// without GoogleTest, whose headers would double their time to compile.
#pragma once

#include <nvshmem.h>
#include <nvshmemx.h>

#include <vector>

/// Ends the job with the line of a condition that does not hold. Kernels can use it too.
#define EXPECT(...) ((__VA_ARGS__) ? void() : test::fail(__FILE__, __LINE__))

namespace test {

__host__ __device__ inline int me() { return nvshmem_my_pe(); }
__host__ __device__ inline int pes() { return nvshmem_n_pes(); }
__host__ __device__ inline int next() { return (me() + 1) % pes(); }
__host__ __device__ inline int previous() { return (me() + pes() - 1) % pes(); }

__host__ __device__ __attribute__((noinline)) inline void fail(const char* file, int line) {
  printf("FAILED on PE %d: %s:%d\n", me(), file, line);
  nvshmem_global_exit(1);
}

/// Waits for the kernels and streams of every PE.
inline void finish() {
  EXPECT(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
  nvshmem_barrier_all();
}

/// A symmetric array, whose first values are in place on every PE when it has been made.
template <class T>
class Array {
 public:
  explicit Array(const std::vector<T>& values)
      : data_(static_cast<T*>(nvshmem_malloc(values.size() * sizeof(T)))), size_(values.size()) {
    EXPECT(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyDefault) == cudaSuccess);
    finish();
  }
  explicit Array(std::size_t size) : Array(std::vector<T>(size)) {}
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { nvshmem_free(data_); }

  [[nodiscard]] T* at(std::size_t index = 0) const { return data_ + index; }
  /// Collective. The values after all the work that any PE has started.
  [[nodiscard]] std::vector<T> read() const {
    finish();
    std::vector<T> values(size_);
    EXPECT(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDefault) == cudaSuccess);
    nvshmem_barrier_all();
    return values;
  }

 private:
  T* data_;
  std::size_t size_;
};

/// Numbers that tell a PE and an index, and that every type holds exactly up to 2 PEs.
template <class T>
std::vector<T> numbered(std::size_t count, int pe) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = T(pe * 61 + 1 + i % 59);
  return values;
}

/// Seeded choices that come out the same on every PE.
inline int below(int limit) {
  static std::uint64_t state = 19;
  state = state * 6364136223846793005 + 1442695040888963407;
  return int((state >> 33) % unsigned(limit));
}

}  // namespace test
