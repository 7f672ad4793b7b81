// Chaos mode shows a missing quiet, at every size and scope.
#include "support/kernel.hpp"

namespace anyshmem::test {
namespace {

constexpr int kRounds = 24;

/// Uses the buffers of non-blocking transfers too early, which must go wrong at least once.
struct OmitsQuiets {
  enum Caller { kOneThread, kOneWave, kOneGroup };
  Caller caller;
  int* near;
  int* far;
  std::size_t count;

  __device__ void transfer(bool puts) const {
    if (caller == kOneThread && puts) rocshmem_int_put_nbi(far, near, count, me());
    if (caller == kOneThread && !puts) rocshmem_int_get_nbi(near, far, count, me());
    if (caller == kOneWave && puts) rocshmem_int_put_nbi_wave(far, near, count, me());
    if (caller == kOneWave && !puts) rocshmem_int_get_nbi_wave(near, far, count, me());
    if (caller == kOneGroup && puts) rocshmem_int_put_nbi_wg(far, near, count, me());
    if (caller == kOneGroup && !puts) rocshmem_int_get_nbi_wg(near, far, count, me());
  }

  __device__ void operator()(Verifier verify) const {
    volatile int& last = near[count - 1];
    const bool leads = threadIdx.x == 0;
    int late_reads = 0;
    int late_fills = 0;
    for (int round = 1; round <= kRounds; ++round) {
      if (leads) last = round;
      transfer(true);
      if (leads) {
        last = -round;
        rocshmem_quiet();
        late_reads += rocshmem_int_g(far + count - 1, me()) == -round ? 1 : 0;
        last = 0;
      }
      transfer(false);
      if (leads) {
        late_fills += last == 0 ? 1 : 0;
        rocshmem_quiet();
        verify(last == round || last == -round);
      }
    }
    verify(!leads || late_reads > 0);
    verify(!leads || late_fills > 0);
  }
};

TEST(Chaos, AKernelsSourceIsReadLateAndItsDestinationFilledLate) {
  for (const std::size_t count : {1, 4, 64, 5000}) {
    SCOPED_TRACE(count);
    const Array<int> near(count);
    const Array<int> far(count);
    run_in_kernel(OmitsQuiets{OmitsQuiets::kOneThread, near.at(), far.at(), count});
    run_in_kernel(OmitsQuiets{OmitsQuiets::kOneWave, near.at(), far.at(), count}, 1, wave_size());
    run_in_kernel(OmitsQuiets{OmitsQuiets::kOneGroup, near.at(), far.at(), count}, 1, 96);
  }
}

TEST(Chaos, AHostsSourceIsReadLateAndItsDestinationFilledLate) {
  const Array<int> far(1);
  int late_reads = 0;
  int late_fills = 0;
  for (int round = 1; round <= kRounds; ++round) {
    int near = round;
    rocshmem_int_put_nbi(far.at(), &near, 1, me());
    near = -round;
    rocshmem_quiet();
    late_reads += rocshmem_int_g(far.at(), me()) == -round ? 1 : 0;
    near = 0;
    rocshmem_int_get_nbi(&near, far.at(), 1, me());
    late_fills += near == 0 ? 1 : 0;
    rocshmem_quiet();
    EXPECT_EQ(std::abs(near), round);
  }
  EXPECT_GT(late_reads, 0);
  EXPECT_GT(late_fills, 0);
}

}  // namespace
}  // namespace anyshmem::test
