// Each reduction's operation, and collectives on active sets.
#include <gtest/gtest.h>

#include <algorithm>

#include "support/memory.hpp"

namespace anyshmem::test {
namespace {

struct ActiveSet {
  int start;
  int log_stride;
  int size;

  [[nodiscard]] int member(int rank) const { return start + (rank << log_stride); }
  [[nodiscard]] bool has_me() const {
    const int rank = (me() - start) >> log_stride;
    return rank >= 0 && rank < size && member(rank) == me();
  }
};

std::vector<ActiveSet> some_active_sets() {
  std::vector<ActiveSet> sets{{0, 0, pes()}};
  Choices choose;
  while (sets.size() < 8) {
    const int start = choose.between(0, pes() / 2);
    const int log_stride = choose.between(0, 1);
    const int most = 1 + ((pes() - 1 - start) >> log_stride);
    sets.push_back({start, log_stride, choose.between((most + 1) / 2, most)});
  }
  return sets;
}

std::vector<int> operands_of(int pe, std::size_t count) {
  std::vector<int> operands;
  for (const int byte : pattern(count, pe)) operands.push_back(byte % 13 - 5);
  return operands;
}

std::vector<int> combined(const ActiveSet& set, std::size_t count, int (*combine)(int, int)) {
  std::vector<int> result = operands_of(set.member(0), count);
  for (int rank = 1; rank < set.size; ++rank) {
    const std::vector<int> operands = operands_of(set.member(rank), count);
    std::transform(result.begin(), result.end(), operands.begin(), result.begin(), combine);
  }
  return result;
}

using TeamReduction = int (*)(rocshmem_ctx_t, rocshmem_team_t, int*, const int*, int);
using SetReduction = void (*)(int*, const int*, int, const ActiveSet&);

void check_operation(const char* name, TeamReduction on_team, SetReduction on_set,
                     int (*combine)(int, int)) {
  constexpr int kCount = 37;
  const Array<int> source(operands_of(me(), kCount));
  const Array<int> dest(kCount);
  EXPECT_EQ(on_team(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, dest.at(), source.at(), kCount), 0);
  EXPECT_EQ(dest.read(), combined({0, 0, pes()}, kCount, combine)) << name;
  const ActiveSet even{0, 1, (pes() + 1) / 2};
  if (!even.has_me()) return;
  on_set(dest.at(), source.at(), kCount, even);
  EXPECT_EQ(dest.read(), combined(even, kCount, combine)) << name << " on an active set";
}

#define CHECK_OPERATION(op, result)                                                           \
  check_operation(                                                                            \
      #op,                                                                                    \
      [](rocshmem_ctx_t ctx, rocshmem_team_t team, int* dest, const int* source, int count) { \
        return rocshmem_ctx_##op##_reduce(ctx, team, dest, source, count);                    \
      },                                                                                      \
      [](int* dest, const int* source, int count, const ActiveSet& set) {                     \
        rocshmem_ctx_##op##_to_all(ROCSHMEM_CTX_DEFAULT, dest, source, count, set.start,      \
                                   set.log_stride, set.size, nullptr, nullptr);               \
      },                                                                                      \
      [](int a, int b) { return result; })

TEST(Reductions, EachOfTheSevenOperationsIsItself) {
  CHECK_OPERATION(int_sum, a + b);
  CHECK_OPERATION(int_prod, a * b);
  CHECK_OPERATION(int_min, std::min(a, b));
  CHECK_OPERATION(int_max, std::max(a, b));
  CHECK_OPERATION(int_and, a & b);
  CHECK_OPERATION(int_or, a | b);
  CHECK_OPERATION(int_xor, a ^ b);
}

// The sets overlap and follow each other with no barrier, and a PE outside one runs ahead.
TEST(ActiveSets, OnlyMembersCallAndNeedNoWorkArrays) {
  constexpr std::size_t kLimit = 100'000;
  const Array<int> source(kLimit);
  const Array<int> dest(kLimit);
  Choices choose;
  for (const ActiveSet& set : some_active_sets()) {
    const std::size_t count = set.size == pes() ? kLimit : choose.length(kLimit);
    const int root = choose.between(0, set.size - 1);
    if (!set.has_me()) continue;
    const std::vector<int> untouched(count, -99);
    source.write(operands_of(me(), count));
    dest.write(untouched);
    rocshmem_ctx_int_broadcast(ROCSHMEM_CTX_DEFAULT, dest.at(), source.at(),
                               static_cast<int>(count), root, set.start, set.log_stride, set.size,
                               nullptr);
    EXPECT_TRUE(read(dest.at(), count) ==
                (me() == set.member(root) ? untouched : operands_of(set.member(root), count)));

    rocshmem_ctx_int_sum_to_all(ROCSHMEM_CTX_DEFAULT, source.at(), source.at(),
                                static_cast<int>(count), set.start, set.log_stride, set.size,
                                nullptr, nullptr);
    EXPECT_TRUE(read(source.at(), count) ==
                combined(set, count, [](int a, int b) { return a + b; }));
  }
}

}  // namespace
}  // namespace anyshmem::test
