// Waits and tests, on one element and on sets of them.
#include "support/kernel.hpp"
#include "support/script.hpp"

namespace anyshmem::test {
namespace {

/// The element holds `middle`; `low` and `high` lie on either side of it in T's own order.
template <typename T>
struct Comparisons {
  T* element;
  T low;
  T middle;
  T high;

  __host__ __device__ void operator()(Verifier verify) const {
    for (const int cmp : {ROCSHMEM_CMP_EQ, ROCSHMEM_CMP_NE, ROCSHMEM_CMP_GT, ROCSHMEM_CMP_GE,
                          ROCSHMEM_CMP_LT, ROCSHMEM_CMP_LE}) {
      for (const T value : {low, middle, high}) {
        const bool results[] = {(middle == value), (middle != value), (middle > value),
                                (middle >= value), (middle < value),  (middle <= value)};
        verify(rocshmem_test<T>(element, cmp, value) == (results[cmp] ? 1 : 0));
        if (results[cmp]) rocshmem_wait_until<T>(element, cmp, value);
      }
    }
  }
};

template <typename T>
void check_comparisons(T low, T middle, T high) {
  const Array<T> elements(std::vector<T>{high, middle, low});
  run_on_each_side(Comparisons<T>{elements.at(1), low, middle, high});
}

TEST(Waits, CompareAsTheirTypeDoes) {
  check_comparisons<signed char>(-100, -1, 5);
  check_comparisons<unsigned short>(1, 0x8000, 0xffff);
  check_comparisons<float>(-2.5F, -1.25F, 0.5F);
  check_comparisons<std::uint64_t>(7, 1ULL << 63, (1ULL << 63) + 1);
}

/// The elements are 10, 20, 30, 20, 50.
struct Sets {
  static constexpr std::size_t kCount = 5;
  int* set;

  __host__ __device__ static unsigned mask_of(const std::size_t* indices, std::size_t count) {
    unsigned mask = 0;
    for (std::size_t i = 0; i < count; ++i) mask |= 1U << indices[i];
    return mask;
  }

  __host__ __device__ void operator()(Verifier verify) const {
    constexpr int kEq = ROCSHMEM_CMP_EQ;
    const int only_twenties[kCount] = {1, 0, -1, 0, 7};
    const int not_second[kCount] = {0, 1, 0, 0, 0};
    int values[kCount] = {10, 0, 30, 0, 0};
    std::size_t indices[kCount] = {};

    verify(rocshmem_int_test_all(set, kCount, nullptr, kEq, 20) == 0);
    verify(rocshmem_int_test_all(set, kCount, only_twenties, kEq, 20) == 1);
    rocshmem_int_wait_until_all(set, kCount, only_twenties, kEq, 20);
    verify(rocshmem_int_test_any(set, kCount, nullptr, kEq, 40) == SIZE_MAX);
    verify(rocshmem_int_test_any(set, kCount, not_second, kEq, 20) == 3);
    verify(rocshmem_int_wait_until_any(set, kCount, not_second, kEq, 20) == 3);
    verify(rocshmem_int_test_some(set, kCount, indices, nullptr, kEq, 40) == 0);
    verify(rocshmem_int_wait_until_some(set, kCount, indices, not_second, kEq, 20) == 1);
    verify(indices[0] == 3);

    verify(rocshmem_int_test_all_vector(set, kCount, nullptr, kEq, values) == 0);
    verify(rocshmem_int_test_all_vector(set, kCount, nullptr, ROCSHMEM_CMP_GE, values) == 1);
    rocshmem_int_wait_until_all_vector(set, kCount, nullptr, ROCSHMEM_CMP_GE, values);
    verify(rocshmem_int_test_any_vector(set, kCount, only_twenties, kEq, values) == SIZE_MAX);

    // Repeated calls reach every satisfied element, and no other.
    unsigned seen[6] = {};
    for (int turn = 0; turn < 100; ++turn) {
      seen[0] |= 1U << rocshmem_int_wait_until_any(set, kCount, nullptr, ROCSHMEM_CMP_GE, 20);
    }
    for (int turn = 0; turn < 100; ++turn) {
      seen[1] |= 1U << rocshmem_int_wait_until_any_vector(set, kCount, nullptr, kEq, values);
      seen[2] |= 1U << rocshmem_int_test_any(set, kCount, nullptr, kEq, 20);
      seen[3] |= mask_of(indices, rocshmem_int_test_some(set, kCount, indices, nullptr, kEq, 20));
      seen[4] |= mask_of(
          indices, rocshmem_int_wait_until_some_vector(set, kCount, indices, nullptr, kEq, values));
      seen[5] |= mask_of(indices,
                         rocshmem_int_test_some_vector(set, kCount, indices, nullptr, kEq, values));
    }
    verify(seen[0] == 0b11110);
    verify(seen[1] == 0b00101 && seen[2] == 0b01010);
    verify(seen[3] == 0b01010 && seen[4] == 0b00101 && seen[5] == 0b00101);

    // A set is empty if it has no elements, or if all are left out.
    const int none[kCount] = {1, 1, 1, 1, 1};
    for (const bool has_elements : {false, true}) {
      int* first = has_elements ? set : nullptr;
      const std::size_t count = has_elements ? kCount : 0;
      const int* status = has_elements ? none : nullptr;
      rocshmem_int_wait_until_all(first, count, status, kEq, 40);
      verify(rocshmem_int_test_all(first, count, status, kEq, 40) == 1);
      verify(rocshmem_int_wait_until_any(first, count, status, kEq, 20) == SIZE_MAX);
      verify(rocshmem_int_wait_until_some(first, count, indices, status, kEq, 20) == 0);
    }
  }
};

TEST(Waits, OnSetsHonourStatusAndValuesAndStarveNoElement) {
  const Array<int> set(std::vector<int>{10, 20, 30, 20, 50});
  run_on_each_side(Sets{set.at()});
}

/// Tells every PE three times that this one is here, and collects the others' news by `_any`, by
/// `_some` and by `_all`.
struct CollectArrivals {
  static constexpr int kMostPes = 64;
  int* flags;
  int stamp;

  __host__ __device__ void announce(int* set) const {
    for (int pe = 0; pe < pes(); ++pe) rocshmem_int_atomic_set(set + me(), stamp, pe);
  }

  __host__ __device__ void operator()(Verifier verify) const {
    const int count = pes();
    int done[2][kMostPes] = {};
    announce(flags);
    for (int i = 0; i < count; ++i) {
      const std::size_t pe =
          rocshmem_int_wait_until_any(flags, count, done[0], ROCSHMEM_CMP_EQ, stamp);
      verify(done[0][pe]++ == 0 && rocshmem_int_g(flags + pe, me()) == stamp);
    }
    announce(flags + count);
    for (std::size_t left = count; left > 0;) {
      std::size_t arrived[kMostPes];
      const std::size_t found = rocshmem_int_wait_until_some(flags + count, count, arrived, done[1],
                                                             ROCSHMEM_CMP_EQ, stamp);
      verify(found > 0);
      for (std::size_t i = 0; i < found; ++i) verify(done[1][arrived[i]]++ == 0);
      left -= found;
    }
    announce(flags + 2 * count);
    rocshmem_int_wait_until_all(flags + 2 * count, count, nullptr, ROCSHMEM_CMP_EQ, stamp);
    for (int i = 0; i < 3 * count; ++i) verify(rocshmem_int_g(flags + i, me()) == stamp);
  }
};

TEST(Waits, OnSetsBlockUntilOtherPesWrite) {
  ASSERT_LE(pes(), CollectArrivals::kMostPes);
  const Array<int> flags(3 * pes());
  for (const int stamp : {1, 2}) {
    if (me() == 0) Script(kHost).dawdle().run();
    const CollectArrivals body{flags.at(), stamp};
    (me() + stamp) % 2 == 0 ? run_on_host(body) : run_in_kernel(body);
    rocshmem_barrier_all();
  }
}

}  // namespace
}  // namespace anyshmem::test
