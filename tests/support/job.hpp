// The job that a test runs in: this PE's place in it, and data that every PE can predict.
#pragma once

#include <rocshmem/rocshmem.hpp>

#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace anyshmem::test {

using namespace rocshmem;  // NOLINT(google-build-using-namespace): as programs do.

using Bytes = std::vector<std::uint8_t>;

__host__ __device__ inline int me() { return rocshmem_my_pe(); }
__host__ __device__ inline int pes() { return rocshmem_n_pes(); }

/// The PE that is `steps` further round the ring of all PEs.
__host__ __device__ inline int ahead(int steps) { return ((me() + steps) % pes() + pes()) % pes(); }
__host__ __device__ inline int next() { return ahead(1); }
__host__ __device__ inline int previous() { return ahead(-1); }

/// What my_pe and n_pes answered before the first init.
struct Place {
  int pe;
  int pes;
};
const Place& place_before_init();

/// Whether the settings of this run leave two PEs within reach of each other's loads and stores.
bool map_each_other(int a, int b);
inline bool reached_directly(int pe) { return map_each_other(me(), pe); }

/// The resident size of this process.
std::int64_t resident_bytes();

/// Bytes that look random and depend only on the arguments.
Bytes pattern(std::size_t size, std::uint64_t seed, std::uint64_t variant = 0);

template <typename T>
Bytes bytes_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}
inline Bytes word(std::uint64_t value) { return bytes_of<std::uint64_t>({value}); }

/// Seeded choices that come out the same on every PE. --gtest_random_seed picks other ones.
class Choices {
 public:
  Choices();

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }

  /// A length up to `limit`: each magnitude is equally likely, and many are near a power of two.
  std::size_t length(std::size_t limit);

 private:
  std::mt19937_64 engine_;
};

/// A team and the serial model of it.
struct Team {
  rocshmem_team_t handle;    ///< Invalid on a PE that is no member.
  std::vector<int> members;  ///< Their numbers in the world, in the team's order.

  static Team world();

  /// Splits this team with a valid triplet. A PE outside it only updates the model.
  [[nodiscard]] Team split(int start, int stride, int size) const;

  [[nodiscard]] int size() const { return static_cast<int>(members.size()); }

  /// The number in this team of a PE of the world, or -1.
  [[nodiscard]] int rank_of(int pe) const;
  [[nodiscard]] int rank() const { return rank_of(me()); }
};

}  // namespace anyshmem::test
