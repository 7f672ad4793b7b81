#pragma once

#include <array>
#include <cstring>
#include <future>
#include <optional>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "memory/space.hpp"

namespace anyshmem::detail {

class Proxy;

/// A piece of host memory in each PE, which the others read and write in words, by whatever path
/// they have. It needs none of the program's threads, streams or rings, so it works when they are
/// stuck. Thread-safe.
class StatusPages {
 public:
  using Clock = std::chrono::steady_clock;

  /// A read that may be under way.
  class Reading {
   public:
    /// Returns whether the read has completed by the deadline.
    bool await(Clock::time_point deadline);
    template <class T>
    [[nodiscard]] T as() const {
      T value;
      std::memcpy(static_cast<void*>(&value), words_.data(), sizeof value);
      return value;
    }

   private:
    friend StatusPages;
    std::vector<std::uint64_t> words_;
    std::vector<std::future<std::array<std::uint64_t, 2>>> pairs_;
  };

  /// Collective, and a barrier. The pages start as zeros. `proxy` is null if the job has none.
  StatusPages(Bootstrap& bootstrap, Space& host_space, Proxy* proxy, std::size_t bytes);

  [[nodiscard]] int my_pe() const { return my_pe_; }
  [[nodiscard]] int n_pes() const { return int(pages_.size()); }

  /// Offsets and sizes are multiples of 16 for a read, and of 8 for a write. Neither call waits.
  [[nodiscard]] Reading read(int pe, std::size_t offset, std::size_t bytes) const;
  void write(int pe, std::size_t offset, const void* data, std::size_t bytes) const;

  template <class T>
  [[nodiscard]] std::optional<T> read(int pe, std::size_t offset,
                                      Clock::time_point deadline) const {
    static_assert(sizeof(T) % 16 == 0);
    Reading reading = read(pe, offset, sizeof(T));
    return reading.await(deadline) ? std::optional(reading.as<T>()) : std::nullopt;
  }
  template <class T>
  void write(int pe, std::size_t offset, const T& value) const {
    static_assert(sizeof(T) % 8 == 0);
    write(pe, offset, &value, sizeof value);
  }

 private:
  int my_pe_;
  Proxy* proxy_;
  std::vector<Target> pages_;
};

}  // namespace anyshmem::detail
