// The buffers that the benchmarks move data between, and the pattern that shows it arrived.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "job.hpp"

namespace bench {

/// Word `index` of a PE's source: a whole number so small that sums over 64 PEs are exact.
__host__ __device__ inline float pattern(int pe, std::size_t index) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) * 0x9E3779B1U + pe * 0x85EBCA6BU;
  bits = (bits ^ bits >> 15) * 0xC2B2AE35U;
  return static_cast<float>(1 + (bits >> 15));
}

using Word = unsigned long long;  // NOLINT(google-runtime-int): the type of nvshmem_ulonglong_p.

/// The eight bytes at `index` in PE 0's pattern.
__host__ __device__ inline Word pattern_word(std::size_t index) {
  const float halves[2] = {pattern(0, 2 * index), pattern(0, 2 * index + 1)};
  Word word = 0;
  memcpy(&word, halves, sizeof(word));
  return word;
}

/// An odd factor visits each of a power of two of words once, and takes neighbours far apart.
__host__ __device__ inline std::size_t scattered(std::size_t step, std::size_t count) {
  return step * 40503 & (count - 1);
}

/// Says that `bytes` of dest, from `dest_offset`, are the sum of the sources of `pes` PEs from
/// `first_pe` on, read from `source_offset`.
struct Expected {
  std::size_t bytes;
  int first_pe;
  int pes = 1;
  std::size_t dest_offset = 0;
  std::size_t source_offset = 0;
};

/// Words for kernels to signal and count in. They are zero when a timed run starts.
struct Words {
  alignas(128) std::uint64_t signal;
  alignas(128) std::uint64_t errors;
  std::uint64_t timed_ticks;
  std::uint64_t all_ticks;
  std::uint64_t stop;
};

class Workspace {
 public:
  /// Collective. Fills `bytes` of source with the pattern, and poisons dest a little beyond that.
  void prepare(std::size_t bytes);

  [[nodiscard]] char* source() const { return source_->get(); }
  [[nodiscard]] char* dest() const { return dest_->get(); }
  [[nodiscard]] Words* words() const { return words_.get(); }
  [[nodiscard]] Words read_words() const { return words_.download().front(); }
  void synchronize() const { stream_.synchronize(); }
  void clear_words() { words_.set_bytes(0); }
  [[nodiscard]] hipStream_t stream() const { return stream_.get(); }

  /// Collective. The seconds of the work that `enqueue` puts on the stream.
  template <class Enqueue>
  double time_stream(const Enqueue& enqueue) {
    clear_words();
    nvshmem_barrier_all();
    return stream_.time(enqueue);
  }

  /// Collective. The seconds of `work` on this thread.
  template <class Work>
  static double time_host(const Work& work) {
    nvshmem_barrier_all();
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  [[nodiscard]] bool dest_holds(const Expected& expected);

  const int pe = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();
  const hipDeviceProp_t device = example::device_properties();
  Consensus consensus;

 private:
  Stream stream_;
  Symmetric<Words> words_{1};
  Symmetric<int> mismatch_{1};
  std::optional<Symmetric<char>> source_;
  std::optional<Symmetric<char>> dest_;
};

}  // namespace bench
