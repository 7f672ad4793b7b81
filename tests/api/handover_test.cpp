// What one kind of caller has done is in place for the next kind.
#include <gtest/gtest.h>

#include "support/kernel.hpp"

namespace anyshmem::test {
namespace {

struct GroupThenThread {
  int* inbox;

  __device__ void operator()(Verifier verify) const {
    for (int round = 1; round <= 50; ++round) {
      rocshmem_sync_all_wg();
      if (threadIdx.x == blockDim.x - 1 - round % 2 * warpSize) {
        rocshmem_int_p(inbox, round, next());
        rocshmem_barrier_all();
        verify(rocshmem_int_g(inbox, me()) == round);
      }
    }
  }
};

TEST(Handover, OneThreadMayFollowItsWorkGroupsCollective) {
  const Array<int> inbox(1);
  run_in_kernel(GroupThenThread{inbox.at()}, 1, 128);
}

TEST(Handover, AStreamsBarrierCompletesEarlierPutsOfTheHost) {
  std::vector<long> expected(reached_directly(next()) ? 200 : 20'000);
  std::iota(expected.begin(), expected.end(), 1);
  const Array<long> inbox(20'000);
  const Stream stream;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    rocshmem_long_p(inbox.at(i), expected[i], next());
  }
  rocshmem_barrier_all_on_stream(stream.get());
  stream.synchronize();
  expected.resize(reached_directly(previous()) ? 200 : 20'000);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(read(inbox.at(), expected.size()), expected);
}

TEST(Handover, AStreamTakesPageableMemoryForAMappedPe) {
  const Bytes sent = pattern(1000, me());
  Bytes received(sent.size());
  const Array<> middle(sent.size());
  const Stream stream;
  rocshmem_putmem_on_stream(middle.at(), sent.data(), sent.size(), me(), stream.get());
  rocshmem_barrier_all_on_stream(stream.get());
  rocshmem_getmem_on_stream(received.data(), middle.at(), sent.size(), me(), stream.get());
  stream.synchronize();
  EXPECT_EQ(received, sent);
}

TEST(Handover, AnInnerFinalizeIsABarrier) {
  const Array<int> inbox(1);
  rocshmem_init();
  rocshmem_int_p(inbox.at(), 7, next());
  rocshmem_finalize();
  EXPECT_EQ(inbox.read()[0], 7);
}

}  // namespace
}  // namespace anyshmem::test
