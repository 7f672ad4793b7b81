// The buffers that the benchmarks move data between, and the pattern that shows it arrived.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "../../examples/common/resources.hpp"

namespace bench {

/// Word `index` of a PE's source: a whole number so small that sums over 64 PEs are exact.
__host__ __device__ inline float pattern(int pe, std::size_t index) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) * 0x9E3779B1U + pe * 0x85EBCA6BU;
  bits = (bits ^ bits >> 15) * 0xC2B2AE35U;
  return static_cast<float>(1 + (bits >> 15));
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
};

class Workspace {
 public:
  /// Collective. Fills `bytes` of source with the pattern, and poisons dest a little beyond that.
  void prepare(std::size_t bytes);

  [[nodiscard]] char* source() const { return source_->get(); }
  [[nodiscard]] char* dest() const { return dest_->get(); }
  [[nodiscard]] Words* words() const { return words_.get(); }
  [[nodiscard]] Words read_words() const { return words_.download().front(); }
  [[nodiscard]] hipStream_t stream() const { return stream_.get(); }

  /// Collective. The seconds of the work that `enqueue` puts on the stream.
  template <class Enqueue>
  double time_stream(const Enqueue& enqueue) {
    words_.set_bytes(0);
    rocshmem::rocshmem_barrier_all();
    return stream_.time(enqueue);
  }

  /// Collective. The seconds of `work` on this thread.
  template <class Work>
  static double time_host(const Work& work) {
    rocshmem::rocshmem_barrier_all();
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  [[nodiscard]] bool dest_holds(const Expected& expected);

  const int pe = rocshmem::rocshmem_my_pe();
  const int pes = rocshmem::rocshmem_n_pes();
  const hipDeviceProp_t device = example::device_properties();
  example::Consensus consensus;

 private:
  example::Stream stream_;
  example::Symmetric<Words> words_{1};
  example::Symmetric<int> mismatch_{1};
  std::optional<example::Symmetric<char>> source_;
  std::optional<example::Symmetric<char>> dest_;
};

}  // namespace bench
