// With ANYSHMEM_STRICT=off, the mistakes pass that rocSHMEM's programs get away with.
#include "support/kernel.hpp"

namespace anyshmem::test {
namespace {

TEST(NotStrict, APutMayOverrunASmallAllocation) {
  const Array<int> small(1);
  rocshmem_int_p(small.at(3), 7 + me(), next());
  rocshmem_barrier_all();
  EXPECT_EQ(read(small.at(3), 1)[0], 7 + previous());
}

TEST(NotStrict, MallocGivesEveryPeTheLargestSize) {
  auto* first = static_cast<char*>(rocshmem_malloc(std::size_t{4096} * me()));
  auto* second = static_cast<char*>(rocshmem_malloc(1));
  ASSERT_NE(first, nullptr);
  EXPECT_GE(std::abs(second - first), second > first ? 4096 * (pes() - 1) : 1);
  rocshmem_char_p(second, char(me()), next());
  rocshmem_barrier_all();
  EXPECT_EQ(read(second, 1)[0], previous());
  rocshmem_free(second);
  rocshmem_free(first);
}

TEST(NotStrict, ASmallReductionTakesVariablesOfTheStack) {
  const Array<long> sync(ROCSHMEM_REDUCE_SYNC_SIZE);
  const int mine = me() + 1;
  int sum = 0;
  rocshmem_ctx_int_sum_to_all(ROCSHMEM_CTX_DEFAULT, &sum, &mine, 1, 0, 0, pes(), nullptr,
                              sync.at());
  EXPECT_EQ(sum, pes() * (pes() + 1) / 2);
}

}  // namespace
}  // namespace anyshmem::test
