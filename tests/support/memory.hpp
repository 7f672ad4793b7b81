// Arrays in each kind of memory. The host reaches them by copies, so a heap may be on a GPU.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/job.hpp"

namespace anyshmem::test {

inline void check(hipError_t result, int line = __builtin_LINE()) {
  if (result == hipSuccess) return;
  throw std::runtime_error("line " + std::to_string(line) + ": " + hipGetErrorString(result));
}

/// Owns a handle of the GPU's runtime.
template <typename Object>
auto owning(Object* handle, hipError_t (*destroy)(Object*)) {
  const auto release = [destroy](Object* owned) { check(destroy(owned)); };
  return std::unique_ptr<Object, decltype(release)>(handle, release);
}

/// Copies between any two local places, and returns when the bytes have arrived.
inline void copy(void* dest, const void* source, std::size_t size) {
  if (size == 0) return;
  check(hipMemcpy(dest, source, size, hipMemcpyDefault));
  check(hipStreamSynchronize(nullptr));
}

template <typename T>
std::vector<T> read(const T* source, std::size_t count) {
  std::vector<T> values(count);
  copy(values.data(), source, count * sizeof(T));
  return values;
}

enum class Memory { kHeap, kDevice, kPinned, kPageable };

/// Zeroed memory. Making and dropping memory of the heap is collective.
std::shared_ptr<void> allocate(std::size_t size, Memory memory);

template <typename T = std::uint8_t>
class Array {
 public:
  explicit Array(std::size_t count, Memory memory = Memory::kHeap)
      : storage_(allocate(count * sizeof(T), memory)), count_(count) {}

  /// In the heap, the values are in place on every PE when this returns.
  explicit Array(const std::vector<T>& values, Memory memory = Memory::kHeap)
      : Array(values.size(), memory) {
    write(values);
    if (memory == Memory::kHeap) rocshmem_barrier_all();
  }

  [[nodiscard]] T* at(std::size_t index = 0) const {
    return static_cast<T*>(storage_.get()) + index;
  }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::vector<T> read() const { return test::read(at(), count_); }
  [[nodiscard]] std::vector<T> read_from(int pe) const {
    std::vector<T> values(count_);
    rocshmem_getmem(values.data(), at(), count_ * sizeof(T), pe);
    return values;
  }
  void write(const std::vector<T>& values) const {
    copy(at(), values.data(), values.size() * sizeof(T));
  }

 private:
  std::shared_ptr<void> storage_;
  std::size_t count_;
};

using Words = Array<std::uint64_t>;

/// Empty if the bytes are equal, else where they first differ and how many do.
std::string difference(const std::uint8_t* actual, const Bytes& expected);
template <typename T>
std::string difference(const Array<T>& actual, const std::vector<T>& expected) {
  if (actual.size() != expected.size()) return "the lengths differ";
  return difference(bytes_of(actual.read()).data(), bytes_of(expected));
}

}  // namespace anyshmem::test
